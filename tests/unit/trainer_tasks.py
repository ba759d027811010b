"""Tiny Hugging Face models without dropout, their samples, and a recorded run."""

import gc
import tempfile
from types import SimpleNamespace

import torch
import transformers as hf

from padwise import pad

LENGTHS = [2 + i * i % 23 for i in range(22)]
SIZES = {"vocab_size": 64, "hidden_size": 8, "num_attention_heads": 2}
SIZES |= {"num_hidden_layers": 1, "intermediate_size": 8, "pad_token_id": 0}
NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


def tiny_bert(kind, **options):
    return kind(hf.BertConfig(**SIZES, **NO_DROPOUT, **options))


def classifier(labels=3):
    return tiny_bert(hf.BertForSequenceClassification, num_labels=labels)


def gpt2():
    sizes = {"vocab_size": 64, "n_embd": 8, "n_head": 2, "n_layer": 1}
    no_dropout = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
    ends = {"bos_token_id": 1, "eos_token_id": 2}
    return hf.GPT2LMHeadModel(hf.GPT2Config(**sizes, **no_dropout, **ends))


def bart(kind):
    sizes = {"vocab_size": 64, "d_model": 16, "dropout": 0.0}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_layers": 1, f"{side}_ffn_dim": 8}
    return kind(hf.BartConfig(**sizes))


class OwnCausalModel(torch.nn.Module):
    """It shifts its labels and takes their mean, and no attribute says so."""

    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(64, 64)

    def forward(self, input_ids, labels, attention_mask=None):
        logits = self.table(input_ids[:, :-1]).transpose(1, 2)
        return {"loss": torch.nn.functional.cross_entropy(logits, labels[:, 1:])}


def ids(i):
    """The first id tells which sample this is."""
    return [3 + (i + j * j) % 60 for j in range(LENGTHS[i])]


def tags(i):
    return [-100 if i % 4 == 0 or x % 5 == 0 else x % 3 for x in ids(i)]


# For each task, its model and the labels of sample i.
TASKS = {
    "classes": (classifier, lambda i: -100 if i % 7 == 3 else i % 3),
    "regression": (lambda: classifier(1), lambda i: -100.0 if i == 5 else i / 9),
    "multi-hot": (classifier, lambda i: [float(i % n == 0) for n in (2, 3, 4)]),
    "tags": (lambda: tiny_bert(hf.BertForTokenClassification, num_labels=3), tags),
    "gpt2": (gpt2, ids),
    "llama": (lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**SIZES)), ids),
    "own causal": (OwnCausalModel, ids),
    "causal, not shifted": (lambda: bart(hf.BartForCausalLM), ids),
    "seq2seq": (lambda: bart(hf.BartForConditionalGeneration), lambda i: ids(21 - i)),
}


def samples_for(task):
    _, labels = TASKS[task]
    return [{"input_ids": ids(i), "labels": labels(i)} for i in range(len(LENGTHS))]


def collate(samples):
    assert set(samples[0]) <= {"input_ids", "labels"}, "an unused column was kept"
    values, mask, _ = pad([sample["input_ids"] for sample in samples])
    labels = [sample["labels"] for sample in samples]
    ragged = isinstance(labels[0], list)
    labels = pad(labels, value=-100).values if ragged else torch.tensor(labels)
    return {"input_ids": values, "attention_mask": mask.long(), "labels": labels}


def build(kind, task, folder, *, data=None, model=None, given=None, **arguments):
    """A trainer that uses plain SGD, so that a wrong scale shows in the weights."""
    usual = {
        "use_cpu": True,
        "optim": "sgd",
        "learning_rate": 0.05,
        "max_grad_norm": 0,
        "num_train_epochs": 1,
        "per_device_train_batch_size": 6,
        "logging_steps": 1,
        "save_strategy": "no",
        "disable_tqdm": True,
        "dataloader_pin_memory": False,
    }
    torch.manual_seed(0)
    trainer = kind(
        TASKS[task][0]() if model is None else model,
        hf.TrainingArguments(str(folder), **usual | arguments),
        train_dataset=samples_for(task) if data is None else data,
        **{"data_collator": collate} | (given or {}),
    )
    trainer.remove_callback(hf.PrinterCallback)
    return trainer


def weights_of(model):
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach().double()


def run(kind, task, folder=None, *, resume=None, **options):
    """Train, and record each pass as (step, its samples, its inputs)."""
    with tempfile.TemporaryDirectory() as scratch:
        trainer = build(kind, task, folder or scratch, **options)
        before, passes = weights_of(trainer.model), []

        def record(model, _, inputs):
            if all(layer.training for layer in model.children()):  # not a comparison
                samples = (inputs["input_ids"][:, 0] - 3).tolist()
                passes.append((trainer.state.global_step, samples, inputs))

        hook = trainer.model.register_forward_pre_hook(record, with_kwargs=True)
        gc.freeze()  # or Trainer's gc.collect() takes longer than the training
        try:
            trainer.train(resume)
        finally:
            gc.unfreeze()
        hook.remove()
    return SimpleNamespace(
        change=weights_of(trainer.model) - before,
        losses=[log["loss"] for log in trainer.state.log_history if "loss" in log],
        passes=[(step, samples) for step, samples, _ in passes],
        inputs=[inputs for _, _, inputs in passes],
        tokens=trainer.state.num_input_tokens_seen,
    )


def assert_same_training(got, expected):
    assert expected.change.norm() > 0
    assert (got.change - expected.change).norm() < 1e-4 * expected.change.norm()
    torch.testing.assert_close(got.losses, expected.losses, rtol=1e-4, atol=1e-6)
