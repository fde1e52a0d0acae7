"""Tables that users save: loss traces, labels and features."""
