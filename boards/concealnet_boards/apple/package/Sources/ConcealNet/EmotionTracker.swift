import CConcealNet

/// How the voice sounded in the 200 ms that end `time` seconds into the call.
public struct Reading {
    public let time: Double
    /// From -1 to 1. Both mean little where `speech` is false.
    public let arousal, valence: Float
    public let speech: Bool
    /// The share of the audio that was concealed.
    public let synthesized: Float
}

/// One call's arousal and valence, from mono audio in pieces of any length. One thread at a time may use it.
public final class EmotionTracker {
    private let handle: OpaquePointer
    private let stepSamples: Int

    public init(sampleRate: Int) throws {
        guard let made = concealnet_emotion_create(Int32(clamping: sampleRate)) else {
            throw UnsupportedSampleRate(hertz: sampleRate)
        }
        handle = made
        stepSamples = sampleRate / 5
    }

    deinit { concealnet_emotion_destroy(handle) }

    /// Returns the readings that this audio completes. `synthesized` marks audio that a concealer made up.
    public func process<Sample: AudioSample>(_ audio: [Sample], synthesized: Bool = false) -> [Reading] {
        let room = audio.count / stepSamples + 1
        var readings = [ConcealNetReading](repeating: ConcealNetReading(), count: room)
        let count = Sample.functions.track(handle, audio, Int32(audio.count), synthesized ? 1 : 0, &readings, Int32(room))
        return readings.prefix(Int(count)).map {
            Reading(time: $0.time, arousal: $0.arousal, valence: $0.valence, speech: $0.speech != 0, synthesized: $0.synthesized)
        }
    }

    /// Makes this equal to a new tracker.
    public func reset() { concealnet_emotion_reset(handle) }
}
