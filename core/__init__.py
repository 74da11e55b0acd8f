"""Audio, features, classifiers and the streaming recognizer."""
