"""The text model: data, network, training, export and evaluation."""

DATA_FILES = (
    "dreaddit/train.csv",
    "dreaddit/test.csv",
    "sad/sad.csv",
    "goemotions/train.tsv",
    "goemotions/emotions.txt",
)
