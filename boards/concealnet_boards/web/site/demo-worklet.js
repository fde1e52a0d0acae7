// A line that loses packets at random, and conceals them on the audio thread with no added delay.
import { Model } from "./concealnet.js";

const PACKET_SAMPLES = sampleRate / 50;

class LossyLine extends AudioWorkletProcessor {
  static parameterDescriptors = [
    { name: "loss", defaultValue: 0, automationRate: "k-rate" },
    { name: "conceal", defaultValue: 1, automationRate: "k-rate" },
  ];

  #stream;
  #packet = { fate: "received", peak: 0 };
  #remaining = PACKET_SAMPLES;

  constructor({ processorOptions }) {
    super();
    this.#stream = new Model(new WebAssembly.Module(processorOptions.wasm)).stream(sampleRate);
  }

  process([[input]], [[output]], { loss, conceal }) {
    if (input) output.set(input);
    // A block of the audio graph may hold the end of one packet and the start of the next.
    for (let start = 0; start < output.length; ) {
      const part = output.subarray(start, start + this.#remaining);
      this.#play(part);
      start += part.length;
      this.#remaining -= part.length;
      if (this.#remaining === 0) {
        this.port.postMessage(this.#packet);
        const fate = Math.random() >= loss[0] ? "received" : conceal[0] ? "concealed" : "silent";
        this.#packet = { fate, peak: 0 };
        this.#remaining = PACKET_SAMPLES;
      }
    }
    return true;
  }

  #play(part) {
    const packet = this.#packet;
    if (packet.fate === "concealed") this.#stream.conceal(part);
    else this.#stream.process(packet.fate === "silent" ? part.fill(0) : part);
    for (const sample of part) packet.peak = Math.max(packet.peak, Math.abs(sample));
  }
}

registerProcessor("lossy-line", LossyLine);
