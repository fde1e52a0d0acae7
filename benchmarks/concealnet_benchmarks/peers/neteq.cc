// Drives WebRTC's NetEQ for neteq.py. usage: neteq PAYLOAD_TYPE NAME CLOCK_RATE CHANNELS SAMPLE_RATE
// Reads commands from stdin. "push SEQUENCE TIMESTAMP SIZE", a space and SIZE bytes hands NetEQ a packet.
// "pull" moves its clock on, and writes 10 ms of int16 at SAMPLE_RATE to stdout.
#include <iostream>
#include <string>
#include <vector>

#include "api/audio/audio_frame.h"
#include "api/audio_codecs/L16/audio_decoder_L16.h"
#include "api/audio_codecs/audio_decoder_factory_template.h"
#include "api/audio_codecs/g711/audio_decoder_g711.h"
#include "api/audio_codecs/g722/audio_decoder_g722.h"
#include "api/audio_codecs/opus/audio_decoder_opus.h"
#include "modules/audio_coding/neteq/default_neteq_factory.h"
#include "system_wrappers/include/clock.h"

static bool Push(webrtc::NetEq& neteq, int payload_type) {
  webrtc::RTPHeader header;
  header.payloadType = payload_type;
  size_t size = 0;
  std::cin >> header.sequenceNumber >> header.timestamp >> size;
  std::vector<uint8_t> payload(size);
  std::cin.ignore().read(reinterpret_cast<char*>(payload.data()), size);
  return std::cin && neteq.InsertPacket(header, payload) == webrtc::NetEq::kOK;
}

static bool Pull(webrtc::NetEq& neteq, webrtc::SimulatedClock& clock) {
  static webrtc::AudioFrame frame;
  bool muted = false;
  if (neteq.GetAudio(&frame, &muted) != webrtc::NetEq::kOK) return false;
  clock.AdvanceTimeMilliseconds(10);
  return std::cout.write(reinterpret_cast<const char*>(frame.data()), frame.samples_per_channel_ * 2).good();
}

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  webrtc::SimulatedClock clock(0);
  webrtc::NetEq::Config config;
  config.sample_rate_hz = std::stoi(argv[5]);
  // The built-in factory of Debian's build cannot make an Opus decoder.
  const auto codecs = webrtc::CreateAudioDecoderFactory<webrtc::AudioDecoderOpus, webrtc::AudioDecoderG722,
                                                        webrtc::AudioDecoderG711, webrtc::AudioDecoderL16>();
  auto neteq = webrtc::DefaultNetEqFactory().CreateNetEq(config, codecs, &clock);
  const int payload_type = std::stoi(argv[1]);
  bool ok = neteq->RegisterPayloadType(payload_type, {argv[2], std::stoi(argv[3]), std::stoul(argv[4])});
  for (std::string command; ok && std::cin >> command;) {
    ok = command == "push" ? Push(*neteq, payload_type) : Pull(*neteq, clock);
  }
  return ok ? 0 : 1;
}
