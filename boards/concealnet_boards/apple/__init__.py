"""A Swift package around the C library, for iOS and macOS."""
