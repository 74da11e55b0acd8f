"""The papers' figures for EMO-DB, in percent."""

VIEIRA_EMOTIONS = ("anger", "happiness", "neutral", "boredom", "sadness")

VIEIRA_TABLE_1 = {
    "HHHC": {"α-GMM": 79.2, "HMM": 74.6, "SVM": 64.2},
    "HHHC + INS": {"α-GMM": 81.8, "HMM": 76.8, "SVM": 65.8},
    "pH": {"α-GMM": 65.4, "HMM": 62.6, "SVM": 55.4},
    "MFCC": {"α-GMM": 63.6, "HMM": 55.8, "SVM": 43.8},
    "TEO": {"α-GMM": 52.8, "HMM": 47.4, "SVM": 42.2},
}
# Only the values that the text gives for these figures.
VIEIRA_FIGURE_6_CRNN = {"HHHC": 76.8, "HHHC + INS": 79.2, "pH": 64.4}
VIEIRA_FIGURE_7 = {"pH": 75.6, "MFCC": 73.7, "TEO": 72.1}

VIEIRA_TABLE_4 = {  # arousal, valence
    "HHHC": (80.5, 67.8),
    "HHHC + INS": (83.2, 69.9),
    "GeMAPS": (93.2, 74.4),
    "eGeMAPS": (93.9, 74.8),
    "GeMAPS + HHHC": (96.1, 79.1),
    "GeMAPS + HHHC + INS": (97.6, 80.4),
    "eGeMAPS + HHHC": (96.7, 81.3),
    "eGeMAPS + HHHC + INS": (98.4, 82.1),
}

TRABELSI_TABLE_2 = {(300, 3400): 72.85, (0, 300): 62.0, (0, 3400): 81.35}
TRABELSI_TABLE_4 = {"Data1": 81.35, "Data2": 82.12, "Data3": 79.92, "Data4": 79.5, "Data5": 83.36}
TRABELSI_RECALLS = {  # from the counts in each confusion matrix
    5: {
        "anger": 89.5,
        "disgust": 92.3,
        "fear": 95.2,
        "happiness": 71.4,
        "neutral": 35.7,
        "sadness": 89.5,
        "boredom": 95.8,
    },
    6: {"high": 97.8, "low": 98.2},
    7: {"negative": 100.0, "neutral": 21.4, "positive": 57.1},
    8: {"negative": 100.0, "positive": 38.1},
    9: {"emotional": 93.9, "neutral": 0.0},
}
