// See tests/boards/bindings.py.
import ConcealNet
import Foundation

let arguments = CommandLine.arguments
let rate = Int(arguments[1])!, file = URL(fileURLWithPath: arguments[3]), lengths = arguments[4...].map { Int($0)! }
let input = try Data(contentsOf: file).withUnsafeBytes { Array($0.bindMemory(to: Int16.self)) }
let stream = try ConcealerStream(sampleRate: rate), tracker = try EmotionTracker(sampleRate: rate)
precondition((try? ConcealerStream(sampleRate: 12345)) == nil)
var output: [Int16] = []

for round in 0..<2 {
    var at = 0
    for (index, length) in lengths.enumerated() {
        var packet = Array(input[at..<at + abs(length)])
        at += abs(length)
        if length >= 0 {
            stream.process(&packet)
        } else if arguments[2] == "2" && lengths[index + 1] > 0 {
            stream.conceal(&packet, next: Array(input[at..<at + lengths[index + 1]]))
        } else {
            stream.conceal(&packet)
        }
        output += packet
        for one in tracker.process(packet.map { Float($0) / 32768 }, synthesized: length < 0) where round == 1 {
            print(one.time, one.synthesized, one.arousal, one.valence, one.speech ? 1 : 0)
        }
    }
    stream.reset()
    tracker.reset()
}
try output.withUnsafeBytes { try Data($0).write(to: file) }
