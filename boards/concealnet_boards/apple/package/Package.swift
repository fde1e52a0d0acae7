// swift-tools-version:5.5
import PackageDescription

let package = Package(
    name: "ConcealNet",
    products: [.library(name: "ConcealNet", targets: ["ConcealNet"])],
    targets: [
        // Optimized in debug builds too, where it would miss an audio deadline. SwiftPM allows that flag in a package
        // that is added by path or by branch; remove it before you publish this one by version.
        .target(name: "CConcealNet", cSettings: [.unsafeFlags(["-O2"], .when(configuration: .debug))]),
        .target(name: "ConcealNet", dependencies: ["CConcealNet"]),
    ]
)
