"""The Hugging Face repositories that the book loads."""

ENCODER = "google/bert_uncased_L-2_H-128_A-2"
DECODER = "distilbert/distilgpt2"
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
