"""BERT, GPT-2, Llama and T5 from tiny configs, with real tokenizers and collators."""

import functools
import random
import tempfile

import torch
import transformers as hf
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from padwise.teaching import DECODER, ENCODER

from .common import EOS, PAD, VOCAB, lengths, script, sentences, with_classes, with_ends

WORDS = "the a cat dog bird saw found likes small old red house river near and"
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}


def texts(shortest=3, longest=12):
    words = WORDS.split()
    return [" ".join(random.choices(words, k=n)) for n in lengths(shortest, longest)]


@functools.cache
def load_tokenizer(name, **options):
    """Loading is slow, so scripts share their tokenizers and never change them."""
    return hf.AutoTokenizer.from_pretrained(name, **options)


def bert_config(tokenizer, **options):
    return hf.BertConfig(vocab_size=len(tokenizer), **SIZES, **options)


def tiny_gpt2(vocab_size=VOCAB, end=EOS):
    config = hf.GPT2Config(
        vocab_size=vocab_size,
        n_embd=16,
        n_layer=2,
        n_head=2,
        n_positions=64,
        bos_token_id=end,
        eos_token_id=end,
    )
    return hf.GPT2LMHeadModel(config)


def tiny_llama(vocab_size=VOCAB, end=EOS, pad=PAD):
    config = hf.LlamaConfig(
        vocab_size=vocab_size, eos_token_id=end, pad_token_id=pad, **SIZES
    )
    return hf.LlamaForCausalLM(config)


def tiny_t5(tokenizer):
    config = hf.T5Config(
        vocab_size=len(tokenizer),
        d_model=16,
        d_kv=8,
        d_ff=32,
        num_layers=1,
        num_heads=2,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.sep_token_id,
        decoder_start_token_id=tokenizer.pad_token_id,
    )
    return hf.T5ForConditionalGeneration(config)


def pad_left(rows):
    """Inputs and labels, padded on the left."""
    ids = pad_sequence(rows, True, PAD, padding_side="left")
    return {
        "input_ids": ids,
        "attention_mask": (ids != PAD).long(),
        "labels": ids.masked_fill(ids == PAD, -100),
    }


@script(mean_of="samples")
def bert_under_trainer():
    """The loader is the one that Trainer makes, and it drops the text column."""
    tokenizer = load_tokenizer(ENCODER)
    data = [
        {**tokenizer(text), "text": text, "label": label}
        for text, label in with_classes(texts())
    ]
    model = hf.BertForSequenceClassification(bert_config(tokenizer, num_labels=3))
    with tempfile.TemporaryDirectory() as folder:
        arguments = hf.TrainingArguments(folder, use_cpu=True, report_to="none")
        trainer = hf.Trainer(
            model, arguments, train_dataset=data, processing_class=tokenizer
        )
        return trainer.get_train_dataloader(), model, None


@script(mean_of="samples")
def bert_on_raw_text_at_a_fixed_length():
    """The collator tokenizes and pads to max_length, and the encoder is frozen."""
    tokenizer = load_tokenizer(ENCODER)

    def collate(samples):
        batch = tokenizer(
            [text for text, _ in samples],
            padding="max_length",
            max_length=32,
            truncation=True,
            return_tensors="pt",
        )
        batch["labels"] = torch.tensor([label for _, label in samples])
        return batch

    model = hf.BertForSequenceClassification(bert_config(tokenizer, num_labels=3))
    model.bert.requires_grad_(False)
    return DataLoader(with_classes(texts()), 8, collate_fn=collate), model, None


@script(wrong="layer", layer="bert.encoder.layer.0.attention.self", mean_of="samples")
def bert_without_its_attention_mask():
    """The batch has a mask, but the training step does not pass it on."""
    tokenizer = load_tokenizer(ENCODER)
    data = [{**tokenizer(text), "label": y} for text, y in with_classes(texts())]
    model = hf.BertForSequenceClassification(bert_config(tokenizer, num_labels=3))

    def loss_of(batch):
        return model(batch["input_ids"], labels=batch["labels"]).loss

    loader = DataLoader(data, 8, collate_fn=hf.DataCollatorWithPadding(tokenizer))
    return loader, model, loss_of


@script(mean_of="tokens")
def bert_tagger_padded_in_the_data_set():
    """Samples come padded to max_length, with a right mask and -100 on the pads."""
    tokenizer = load_tokenizer(ENCODER)

    def encode(text):
        sample = tokenizer(text, padding="max_length", max_length=24)
        tags = [-100 if w is None else random.randrange(5) for w in sample.word_ids()]
        return {k: torch.tensor(v) for k, v in {**sample, "labels": tags}.items()}

    model = hf.BertForTokenClassification(bert_config(tokenizer, num_labels=5))
    return DataLoader([encode(text) for text in texts()], 8), model, None


@script(mean_of="tokens")
def bert_with_random_masking():
    """The collator hides other tokens each time that it is called."""
    tokenizer = load_tokenizer(ENCODER)
    data = [tokenizer(text, return_special_tokens_mask=True) for text in texts(28, 40)]
    collator = hf.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.4)
    model = hf.BertForMaskedLM(bert_config(tokenizer))
    return DataLoader(data, 3, shuffle=True, collate_fn=collator), model, None


@script(wrong="end token", mean_of="tokens")
def gpt2_pads_with_its_end_token():
    """The collator takes each end token for a pad, so the model never learns to end."""
    tokenizer = load_tokenizer(DECODER, pad_token="<|endoftext|>")
    data = [tokenizer(text + tokenizer.eos_token) for text in texts()]
    collator = hf.DataCollatorForLanguageModeling(tokenizer, mlm=False)
    model = tiny_gpt2(len(tokenizer), tokenizer.eos_token_id)
    return DataLoader(data, 4, shuffle=True, collate_fn=collator), model, None


@script(wrong="layer", layer="transformer.wpe", mean_of="tokens")
def gpt2_padded_on_the_left():
    """With no position_ids, the pads move each token to a later position."""

    def collate(rows):
        batch = pad_left(rows)
        first = batch["attention_mask"].cumsum(1) == 1
        batch["labels"][first] = -100
        return batch

    data = [with_ends(ids) for ids in sentences()]
    return DataLoader(data, 8, collate_fn=collate), tiny_gpt2(), None


@script(mean_of="tokens")
def gpt2_padded_on_the_left_with_positions():
    """Positions count from the first real token, and that token is no label."""

    def collate(rows):
        batch = pad_left(rows)
        batch["position_ids"] = (batch["attention_mask"].cumsum(1) - 1).clamp(min=0)
        batch["labels"][batch["position_ids"] == 0] = -100
        return batch

    data = [with_ends(ids) for ids in sentences()]
    return DataLoader(data, 8, collate_fn=collate), tiny_gpt2(), None


@script(mean_of="tokens")
def gpt2_on_blocks_of_joined_text():
    """Documents are joined and cut into equal blocks, so nothing is padded."""
    ids = [token for row in sentences() for token in [*row.tolist(), EOS]]
    blocks = [ids[start : start + 16] for start in range(0, len(ids) - 15, 16)]
    data = [{"input_ids": block, "labels": block} for block in blocks]
    return DataLoader(data, 4, collate_fn=hf.default_data_collator), tiny_gpt2(), None


@script(mean_of="tokens")
def llama_with_lora():
    """LoRA by hand on a frozen model, with a pad token of its own."""

    class LoRA(nn.Module):
        def __init__(self, base, rank=2):
            super().__init__()
            self.base = base
            self.dropout = nn.Dropout(0.1)
            self.down = nn.Linear(base.in_features, rank, bias=False)
            self.up = nn.Linear(rank, base.out_features, bias=False)
            nn.init.zeros_(self.up.weight)

        def forward(self, x):
            return self.base(x) + self.up(self.down(self.dropout(x)))

    tokenizer = load_tokenizer(DECODER, pad_token="<pad>")
    model = tiny_llama(len(tokenizer), tokenizer.eos_token_id, tokenizer.pad_token_id)
    model.requires_grad_(False)
    for block in model.model.layers:
        block.self_attn.q_proj = LoRA(block.self_attn.q_proj)
        block.self_attn.v_proj = LoRA(block.self_attn.v_proj)
    data = [tokenizer(text + tokenizer.eos_token) for text in texts()]
    collator = hf.DataCollatorForLanguageModeling(
        tokenizer, mlm=False, pad_to_multiple_of=8
    )
    return DataLoader(data, 4, collate_fn=collator), model, None


@script(wrong="no label", mean_of="tokens")
def llama_with_answers_cut_off():
    """The data set cuts at 20 tokens, which leaves a long prompt with no answer."""

    def encode(prompt, answer):
        answer = [*answer.tolist(), EOS]
        return {
            "input_ids": (prompt.tolist() + answer)[:20],
            "labels": ([-100] * len(prompt) + answer)[:20],
        }

    def collate(samples):
        ids = pad_sequence([torch.tensor(s["input_ids"]) for s in samples], True)
        labels = pad_sequence([torch.tensor(s["labels"]) for s in samples], True, -100)
        return {"input_ids": ids, "attention_mask": ids.ne(PAD), "labels": labels}

    data = list(map(encode, sentences(4, 26), sentences(2, 5)))
    return DataLoader(data, 8, collate_fn=collate), tiny_llama(), None


@script(wrong="labels on pads", mean_of="padded cells")
def llama_with_labels_copied_from_the_ids():
    """The labels are a copy of the padded ids, so the model learns to write pads."""

    def collate(rows):
        ids = pad_sequence(rows, batch_first=True)
        mask = (ids != PAD).long()
        return {"input_ids": ids, "attention_mask": mask, "labels": ids.clone()}

    data = [with_ends(ids) for ids in sentences()]
    return DataLoader(data, 8, shuffle=True, collate_fn=collate), tiny_llama(), None


@script(wrong="loss", mean_of="tokens")
def llama_padded_on_the_left():
    """The logits are right, but the last pad is trained to predict the first token."""
    data = [with_ends(ids)[1:] for ids in sentences()]
    return DataLoader(data, 8, collate_fn=pad_left), tiny_llama(), None


@script(mean_of="tokens")
def t5_with_the_seq2seq_collator():
    """The decoder has no padding mask, and needs none."""
    tokenizer = load_tokenizer(ENCODER)
    data = [
        tokenizer(text, text_target=summary, return_token_type_ids=False)
        for text, summary in zip(texts(6, 16), texts(2, 7), strict=True)
    ]
    model = tiny_t5(tokenizer)
    collator = hf.DataCollatorForSeq2Seq(tokenizer, model)
    return DataLoader(data, 4, shuffle=True, collate_fn=collator), model, None


@script(wrong="labels on pads", mean_of="padded cells")
def t5_with_targets_padded_in_the_data_set():
    """The targets come padded with the pad id, so the collator adds no -100."""
    tokenizer = load_tokenizer(ENCODER)

    def encode(text, summary):
        options = {"padding": "max_length", "return_token_type_ids": False}
        labels = tokenizer(summary, max_length=12, **options)["input_ids"]
        return {**tokenizer(text, max_length=24, **options), "labels": labels}

    data = list(map(encode, texts(6, 16), texts(2, 7)))
    model = tiny_t5(tokenizer)
    collator = hf.DataCollatorForSeq2Seq(tokenizer, model)
    return DataLoader(data, 4, collate_fn=collator), model, None
