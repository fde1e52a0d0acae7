import CConcealNet

/// `Int16`, or `Float` within about ±1.
public protocol AudioSample {
    static var functions: SampleFunctions<Self> { get }
}

/// The C functions that take one type of sample.
public struct SampleFunctions<Sample> {
    typealias Readings = UnsafeMutablePointer<ConcealNetReading>

    let process: (OpaquePointer?, UnsafeMutablePointer<Sample>?, Int32) -> Void
    let conceal: (OpaquePointer?, UnsafeMutablePointer<Sample>?, Int32, UnsafePointer<Sample>?, Int32) -> Void
    let track: (OpaquePointer?, UnsafePointer<Sample>?, Int32, Int32, Readings?, Int32) -> Int32
}

extension Int16: AudioSample {
    public static let functions = SampleFunctions<Int16>(
        process: concealnet_process, conceal: concealnet_conceal, track: concealnet_emotion_process)
}

extension Float: AudioSample {
    public static let functions = SampleFunctions<Float>(
        process: concealnet_process_float, conceal: concealnet_conceal_float, track: concealnet_emotion_process_float)
}
