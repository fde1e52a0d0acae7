"""A Gradle project for Android: a JNI library, and a sample app for it and for the Python runtime."""
