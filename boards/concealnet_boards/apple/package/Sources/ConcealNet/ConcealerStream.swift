import CConcealNet

/// The library does not take this sample rate.
public struct UnsupportedSampleRate: Error {
    public let hertz: Int
}

/// One call of mono audio, in packets of any length. It adds no delay, and neither allocates nor locks once it is made.
/// One thread at a time may use it.
public final class ConcealerStream {
    private let handle: OpaquePointer

    public init(sampleRate: Int) throws {
        guard let made = concealnet_create(Int32(clamping: sampleRate)) else {
            throw UnsupportedSampleRate(hertz: sampleRate)
        }
        handle = made
    }

    deinit { concealnet_destroy(handle) }

    /// Takes received audio, in place. It stays as it is, apart from a cross-fade of at most 5 ms after a gap.
    public func process<Sample: AudioSample>(_ audio: UnsafeMutableBufferPointer<Sample>) {
        Sample.functions.process(handle, audio.baseAddress, Int32(audio.count))
    }

    /// Fills `out` in place of lost audio. Give `next` if the packet right after it has arrived: the gap is then
    /// concealed from both sides. Hand that packet to `process` afterwards, as usual.
    public func conceal<Sample: AudioSample>(
        _ out: UnsafeMutableBufferPointer<Sample>, next: UnsafeBufferPointer<Sample>? = nil
    ) {
        Sample.functions.conceal(handle, out.baseAddress, Int32(out.count), next?.baseAddress, Int32(next?.count ?? 0))
    }

    public func process<Sample: AudioSample>(_ audio: inout [Sample]) {
        audio.withUnsafeMutableBufferPointer { process($0) }
    }

    public func conceal<Sample: AudioSample>(_ out: inout [Sample], next: [Sample]? = nil) {
        (next ?? []).withUnsafeBufferPointer { following in
            out.withUnsafeMutableBufferPointer { conceal($0, next: following) }
        }
    }

    /// Makes this equal to a new stream.
    public func reset() { concealnet_reset(handle) }
}
