"""Sample types, resampling, transforms, and measures of agreement."""
