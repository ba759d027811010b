"""PaddedTrainer against a plain Trainer. Two ranks are in test_distributed.py."""

import copy
import pickle
from functools import partial

import datasets
import pytest
import torch
import transformers as hf
from torch.nn.functional import cross_entropy
from trainer_tasks import (
    LENGTHS,
    SIZES,
    TASKS,
    assert_same_training,
    build,
    classifier,
    collate,
    ids,
    run,
    samples_for,
)
from transformers import Trainer

from padwise import BucketBatchSampler, BucketStream, PackCollator, PadCollator
from padwise.integrations.trainer import PaddedTrainer

SPLIT = partial(PaddedTrainer, split=True, part_cost=4)
BUDGET = partial(PaddedTrainer, max_tokens=60)
EVERY_SAMPLE = list(range(len(LENGTHS)))


def batches_of(result):
    return [samples for _, samples in result.passes]


# Split batches


@pytest.mark.parametrize(
    ("task", "smoothing"),
    [(task, 0.0) for task in TASKS] + [("classes", 0.1), ("tags", 0.1), ("gpt2", 0.1)],
)
def test_split_batches_train_as_whole_ones(task, smoothing):
    # Four batches: a step of three, and a step of one that is not full.
    options = {"gradient_accumulation_steps": 3, "label_smoothing_factor": smoothing}
    whole, split = run(Trainer, task, **options), run(SPLIT, task, **options)
    assert len(split.passes) >= 2 * len(whole.passes)
    assert_same_training(split, whole)


@pytest.mark.parametrize("task", ["tags", "llama"])
def test_a_part_or_a_batch_with_no_labels(task):
    data = samples_for(task)
    for i, sample in enumerate(data):
        if 6 <= i < 12 or LENGTHS[i] < 5:
            sample["labels"] = [-100] * LENGTHS[i]
    options = {"data": data, "train_sampling_strategy": "sequential"}
    options["gradient_accumulation_steps"] = 2
    split = run(SPLIT, task, **options)
    assert_same_training(split, run(Trainer, task, **options))
    assert 0 not in sum(batches_of(split), [])  # its part had nothing to learn from


def test_a_causal_model_must_be_padded_on_the_right(bert):
    tokenizer = copy.deepcopy(bert)

    def train(kind):
        collator = PadCollator.from_tokenizer(tokenizer)
        data = [x | {"labels": [-100, *x["labels"][1:]]} for x in samples_for("gpt2")]
        return run(kind, "gpt2", data=data, given={"data_collator": collator})

    tokenizer.padding_side = "left"
    with pytest.raises(ValueError, match=r"tokenizer\.padding_side = 'right'"):
        train(SPLIT)
    tokenizer.padding_side = "right"
    assert_same_training(train(SPLIT), train(Trainer))


def test_the_model_holds_one_part_at_a_time_within_the_budget():
    model, events = classifier(), []

    def note(event):
        if model.classifier.training:  # and not in the comparison
            events.append(event)

    model.classifier.register_forward_hook(lambda *_: note("forward"))
    model.classifier.bias.register_hook(lambda _: note("backward"))
    split = run(partial(SPLIT, max_tokens=30, part_cost=999), "multi-hot", model=model)
    assert events == ["forward", "backward"] * len(split.passes)
    assert max(inputs["input_ids"].numel() for inputs in split.inputs) <= 30


def test_split_counts_tokens_and_evaluates_as_trainer_does(tmp_path):
    split = run(SPLIT, "gpt2", include_num_input_tokens_seen="non_padding")
    assert split.tokens == sum(LENGTHS)

    trainer, data = build(SPLIT, "gpt2", tmp_path), samples_for("gpt2")
    trainer.train()
    plain = build(Trainer, "gpt2", tmp_path, model=trainer.model)
    assert trainer.evaluate(data)["eval_loss"] == plain.evaluate(data)["eval_loss"]


def test_it_combines_with_seq2seq_trainer_and_its_collator(bert, tmp_path):
    class Both(PaddedTrainer, hf.Seq2SeqTrainer):
        pass

    def train(kind):
        torch.manual_seed(0)
        model = TASKS["seq2seq"][0]()
        given = {"data_collator": hf.DataCollatorForSeq2Seq(bert, model)}

        def with_its_arguments(model, arguments, **others):
            arguments.generation_config = None  # all that Seq2SeqTrainer.train reads
            return kind(model, arguments, **others)

        options = {"model": model, "given": given, "label_smoothing_factor": 0.1}
        return run(with_its_arguments, "seq2seq", **options)

    split = train(partial(Both, split=True, part_cost=4))
    assert_same_training(split, train(hf.Seq2SeqTrainer))


# A token budget


@pytest.mark.parametrize("container", [list, datasets.Dataset.from_list])
@pytest.mark.parametrize("seeds", [{"seed": 5}, {"seed": 1, "data_seed": 5}])
def test_a_budget_gives_the_samplers_batches_in_each_epoch(container, seeds):
    data = container([sample | {"text": "unused"} for sample in samples_for("tags")])
    result = run(BUDGET, "tags", data=data, num_train_epochs=2, **seeds)
    sampler = BucketBatchSampler(LENGTHS, max_tokens=60, seed=5)
    first = list(sampler)
    sampler.set_epoch(1)
    assert batches_of(result) == first + list(sampler) != first + first


def test_an_encoder_decoders_budget_covers_source_and_target():
    result = run(partial(PaddedTrainer, max_tokens=100), "seq2seq")
    assert (
        max(x["input_ids"].numel() + x["labels"].numel() for x in result.inputs) <= 100
    )
    assert sorted(sum(batches_of(result), [])) == EVERY_SAMPLE


@pytest.mark.parametrize(("task", "smoothing"), [("multi-hot", 0), ("classes", 0.1)])
def test_under_a_budget_each_sample_counts_the_same(task, smoothing):
    """So one step over all the batches is one step over a batch of all the samples."""
    data = samples_for(task)
    data = [s | {"labels": 0} if s["labels"] == -100 else s for s in data]
    options = {"data": data, "label_smoothing_factor": smoothing}
    budget = run(BUDGET, task, gradient_accumulation_steps=99, **options)
    whole = run(Trainer, task, per_device_train_batch_size=99, **options)
    assert len(set(map(len, batches_of(budget)))) > 2
    assert (budget.change - whole.change).norm() < 1e-4 * whole.change.norm()


def test_under_a_budget_the_weights_hold_across_steps_and_the_log_is_the_mean():
    options = {"learning_rate": 1e-5, "lr_scheduler_type": "constant"}
    torch.manual_seed(0)
    budget = run(BUDGET, "multi-hot", model=classifier().double(), **options)
    torch.manual_seed(0)
    model = classifier().double()
    means = [model(**inputs).loss.item() for inputs in budget.inputs]
    assert budget.losses == pytest.approx(means, rel=1e-3)

    options["per_device_train_batch_size"] = 99
    whole = run(Trainer, "multi-hot", model=model, **options)
    expected = whole.change * len(budget.passes)
    assert (budget.change - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize("kind", [BUDGET, SPLIT])
def test_the_loader_takes_the_dataloader_arguments(kind, tmp_path):
    options = {"num_workers": 2, "prefetch_factor": 3, "persistent_workers": True}
    options |= {"pin_memory": True, "in_order": False}
    arguments = {f"dataloader_{name}": value for name, value in options.items()}
    trainer = build(kind, "tags", tmp_path, **arguments)
    options["pin_memory"] = trainer.args.dataloader_pin_memory
    loader = trainer.get_train_dataloader()
    assert {name: getattr(loader, name) for name in options} == options
    assert loader.worker_init_fn is not None

    sent = pickle.loads(pickle.dumps(loader.collate_fn))  # as to a spawned worker
    assert str(sent(samples_for("tags"))) == str(loader.collate_fn(samples_for("tags")))


# Resuming


@pytest.mark.parametrize("kind", [BUDGET, SPLIT])
def test_a_resumed_run_is_the_rest_of_an_unbroken_one(kind, tmp_path):
    options = {"num_train_epochs": 3, "gradient_accumulation_steps": 2}
    saving = {"save_strategy": "steps", "save_steps": 1}
    unbroken = run(kind, "own causal", tmp_path, **options, **saving)
    steps = len(unbroken.losses) // 3
    assert steps > 1
    for step in (1, steps, steps + 1):  # in the first epoch, at its end, in the second
        checkpoint = str(tmp_path / f"checkpoint-{step}")
        resumed = run(kind, "own causal", resume=checkpoint, **options)
        assert resumed.passes == [p for p in unbroken.passes if p[0] >= step]
        torch.testing.assert_close(resumed.change, unbroken.change)


def test_resuming_with_other_batches_is_refused(tmp_path):
    run(BUDGET, "own causal", tmp_path, save_strategy="steps", save_steps=2)
    resume = partial(run, task="own causal", resume=str(tmp_path / "checkpoint-2"))
    smaller = partial(PaddedTrainer, max_tokens=30)
    for kind, options, change in [
        (smaller, {}, "max_tokens: 60 then, 30 now"),
        (SPLIT, {}, "max_tokens: 60 then, None now"),
        (BUDGET, {"seed": 1}, "seed: 42 then, 1 now"),
        (BUDGET, {"gradient_accumulation_steps": 2}, "_steps: 1 then, 2 now"),
        (BUDGET, {"data": samples_for("own causal")[::-1]}, "checksum"),
    ]:
        with pytest.raises(ValueError, match=f"{change}.* ignore_data_skip=True"):
            resume(kind, **options)
    again = batches_of(resume(smaller, ignore_data_skip=True))
    assert again == list(BucketBatchSampler(LENGTHS, max_tokens=30, seed=42))[:-2]


def test_a_split_run_may_resume_with_another_budget(tmp_path):
    whole = run(SPLIT, "own causal", tmp_path, save_strategy="steps", save_steps=2)
    resume = partial(run, task="own causal", resume=str(tmp_path / "checkpoint-2"))
    torch.testing.assert_close(
        resume(partial(SPLIT, max_tokens=30)).change, whole.change
    )
    with pytest.raises(ValueError, match="max_tokens: None then, 60 now"):
        resume(BUDGET)


# Loss masks


def as_stream(samples):
    return datasets.Dataset.from_list(samples).to_iterable_dataset()


def as_buckets(samples):
    return BucketStream(samples, lambda _: 3, batch_size=2)


ONE_STEP = {"max_steps": 1, "accelerator_config": {"dispatch_batches": False}}
CONTAINERS = [
    (BUDGET, list),
    (BUDGET, datasets.Dataset.from_list),
    (SPLIT, as_stream),
    (PaddedTrainer, as_stream),
    (PaddedTrainer, as_buckets),
]


@pytest.mark.parametrize(("kind", "container"), CONTAINERS)
@pytest.mark.parametrize(
    ("collator", "task"),
    [(PackCollator(block_mask=True), "gpt2"), (PadCollator(), "own causal")],
)
def test_a_loss_mask_reaches_our_collators(kind, container, collator, task):
    data = container([{"input_ids": [5, 6, 7], "completion_mask": [0, 0, 1], "id": 0}])
    result = run(kind, task, data=data, given={"data_collator": collator}, **ONE_STEP)
    assert result.inputs[0]["labels"].tolist() == [[-100, -100, 7]]


@pytest.mark.parametrize(("kind", "container"), CONTAINERS)
@pytest.mark.parametrize("labels", [{}, {"labels": [5, 6, 7]}])
def test_a_loss_mask_that_would_be_lost_is_refused(kind, container, labels):
    sample = {"input_ids": [5, 6, 7], "assistant_masks": [0, 0, 1]} | labels
    with pytest.raises(ValueError, match="removes the field 'assistant_masks'"):
        run(kind, "gpt2", data=container([sample]), **ONE_STEP)
    folded = container([sample | {"labels": [-100, -100, 7]}])
    assert run(kind, "gpt2", data=folded, **ONE_STEP).passes


def test_packed_predictions_are_rows_and_padded_ones_are_samples(tmp_path):
    data = samples_for("gpt2")[:3]
    for collator, rows in [(PackCollator(block_mask=True), 1), (collate, 3)]:
        trainer = build(Trainer, "gpt2", tmp_path, given={"data_collator": collator})
        assert len(trainer.predict(data).predictions) == rows


# What cannot work


@pytest.mark.parametrize(
    ("kind", "fix"), [(BUDGET, "not to PaddedTrainer"), (Trainer, "padwise.explain")]
)
def test_a_bucket_stream_is_not_batched_again(kind, fix):
    stream = BucketStream(samples_for("tags"), lambda _: 1, batch_size=2)
    options = {"data": stream, "given": {"data_collator": PadCollator()}}
    with pytest.raises((ValueError, TypeError), match=f"BucketStream.* {fix}"):
        run(kind, "tags", max_steps=1, **options)


def test_a_streamed_sample_over_the_budget_is_named():
    stream = datasets.Dataset.from_list(samples_for("seq2seq")).to_iterable_dataset()
    options = {"data": stream, "accelerator_config": {"dispatch_batches": False}}
    with pytest.raises(ValueError, match="^a training sample .* and 'labels', more"):
        run(partial(SPLIT, max_tokens=5), "seq2seq", max_steps=1, **options)


def test_a_stream_and_the_advice_for_it():
    stream = datasets.Dataset.from_list(samples_for("tags")).to_iterable_dataset()
    with pytest.raises(ValueError, match=r"stream. Pass list\(train_dataset\), or"):
        run(BUDGET, "tags", data=stream, max_steps=3)
    assert run(BUDGET, "tags", data=list(stream), max_steps=1).passes

    with pytest.raises(ValueError, match="{'dispatch_batches': False}"):
        run(SPLIT, "tags", data=stream, max_steps=3)
    options = {"data": stream, "max_steps": 3}
    options["accelerator_config"] = {"dispatch_batches": False}
    split = run(partial(SPLIT, max_tokens=60), "tags", **options)
    assert_same_training(split, run(Trainer, "tags", **options))


@pytest.mark.parametrize("kind", [BUDGET, partial(SPLIT, max_tokens=60)])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"input_ids": [5] * 61}, "^sample 22 of train_dataset has 61 tokens in"),
        ({"text": "Hello"}, "sample 22 of train_dataset has no 'input_ids'"),
        ({"input_ids": torch.ones(1, 4)}, "sample 22 .* is not one flat list"),
    ],
)
def test_a_bad_sample_is_named_before_training(kind, bad, message, tmp_path):
    data = [*samples_for("classes"), bad | {"labels": 0}]
    with pytest.raises(ValueError, match=message):
        build(kind, "classes", tmp_path, data=data).get_train_dataloader()


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("dataloader_drop_last", True),
        ("auto_find_batch_size", True),
        ("train_sampling_strategy", "sequential"),
    ],
)
def test_a_budget_refuses_another_way_to_choose_batches(option, value, tmp_path):
    with pytest.raises(ValueError, match=f"Remove {option} .* or pass split=True"):
        build(BUDGET, "tags", tmp_path, **{option: value})
    assert run(
        partial(BUDGET, split=True), "tags", max_steps=1, **{option: value}
    ).passes


def test_split_refuses_what_no_comparison_can_see(tmp_path):
    normed = classifier()
    normed.dropout = torch.nn.BatchNorm1d(8)
    experts = hf.MixtralConfig(
        **SIZES, num_key_value_heads=2, output_router_logits=True
    )
    cases = [
        ("'dropout' is a batch norm", SPLIT, {"model": normed}),
        ("output_router_logits", SPLIT, {"model": hf.MixtralForCausalLM(experts)}),
        ("LOMO", SPLIT, {"optim": "lomo"}),
    ]
    for message, kind, options in cases:
        with pytest.raises(ValueError, match=f"{message}.* Remove split=True"):
            build(kind, "classes", tmp_path, **options)


def class_weights(outputs, labels, num_items_in_batch=None):
    weights = torch.tensor([1.0, 1.0, 5.0], dtype=outputs.logits.dtype)
    return cross_entropy(outputs.logits, labels, weights)


def in_batch_negatives(outputs, labels, num_items_in_batch=None):
    return cross_entropy(outputs.logits @ outputs.logits.T, torch.arange(len(labels)))


def with_loss(loss_of):
    class OwnLoss(PaddedTrainer):
        def compute_loss(self, model, inputs, **_):
            labels = inputs.pop("labels")
            return loss_of(model(**inputs), labels)

    return partial(OwnLoss, split=True, part_cost=4)


@pytest.mark.parametrize("options", [{}, {"bf16": True}])
def test_a_custom_loss_is_split_if_the_step_stays_the_same(options):
    own = with_loss(lambda outputs, labels: cross_entropy(outputs.logits, labels))
    split = run(own, "classes", max_steps=1, **options).change
    whole = run(Trainer, "classes", max_steps=1, **options).change
    assert (split - whole).norm() < (0.05 if options else 1e-4) * whole.norm()
    with pytest.raises(ValueError, match="as with class weights. Remove split=True"):
        run(with_loss(class_weights), "classes", **options)


def test_class_weights_are_found_when_their_class_first_comes():
    data = [
        s | {"labels": 2 if i == 20 else i % 2}
        for i, s in enumerate(samples_for("classes"))
    ]
    options = {"data": data, "train_sampling_strategy": "sequential"}
    model = classifier().bfloat16()
    with pytest.raises(ValueError, match="class weights"):
        run(with_loss(class_weights), "classes", model=model, **options)


def test_split_refuses_samples_that_read_pads_or_each_other():
    with pytest.raises(ValueError, match="in-batch negatives"):
        run(with_loss(in_batch_negatives), "classes")
    fnet = hf.FNetForSequenceClassification(hf.FNetConfig(**SIZES, num_labels=3))
    with pytest.raises(ValueError, match="'fnet.encoder.layer.0.fourier.self'"):
        run(SPLIT, "classes", model=fnet)


def test_the_comparison_takes_no_random_number_and_allows_random_masking(bert):
    def next_number(kind):
        config = hf.BertConfig(**SIZES | {"vocab_size": 300})
        masking = hf.DataCollatorForLanguageModeling(
            bert, mlm_probability=0.5, random_replace_prob=0
        )
        data = [{"input_ids": [200 + x for x in ids(i)]} for i in range(6)]
        options = {"data": data, "given": {"data_collator": masking}}
        run(kind, "tags", model=hf.BertForMaskedLM(config), **options)
        return torch.rand(1)

    assert next_number(partial(SPLIT, part_cost=999)) == next_number(
        partial(Unproven, split=True, part_cost=999)
    )


class Unproven(PaddedTrainer):
    def get_batch_samples(self, *arguments):
        self._prover._is_done = True
        return super().get_batch_samples(*arguments)


def test_a_packed_row_is_compared_with_its_samples():
    def train(collator):
        config = hf.MistralConfig(**SIZES, num_key_value_heads=2, sliding_window=2)
        options = {"model": hf.MistralForCausalLM(config), "max_steps": 1}
        return run(PaddedTrainer, "gpt2", given={"data_collator": collator}, **options)

    assert train(hf.DataCollatorWithFlattening()).passes
    with pytest.raises(ValueError, match=r"^packing would.*PackCollator\(model\)"):
        train(PackCollator(block_mask=True))


def test_the_offsets_of_a_stream_reach_the_model_whole():
    given = {"data_collator": PackCollator(capacity=30, block_mask=False)}
    options = {"data": as_stream(samples_for("llama")), "given": given, "max_steps": 1}
    (inputs,) = run(Trainer, "llama", **options).inputs
    assert inputs["cu_seq_lens_q"][-1] == inputs["input_ids"].numel() > 30


def test_a_fixed_shape_has_advice_that_a_trainer_can_follow():
    given = {"data_collator": PackCollator(capacity=24, rows=1, block_mask=True)}
    with pytest.raises(ValueError, match="With a Trainer.* leave out rows"):
        run(PaddedTrainer, "gpt2", given=given)


def test_split_refuses_labels_that_it_cannot_count():
    floats = [{"input_ids": ids(i), "labels": [0.5] * n} for i, n in enumerate(LENGTHS)]
    with pytest.raises(ValueError, match="'labels' holds a float for each token"):
        run(SPLIT, "tags", data=floats)
    unlabelled = [{"input_ids": ids(i)} for i in EVERY_SAMPLE]
    with pytest.raises(ValueError, match="the collator gave no tensor 'labels'"):
        run(SPLIT, "tags", data=unlabelled, given={"data_collator": PadCollator()})


@pytest.mark.parametrize("option", [{"split": 4}, {"max_tokens": 0}, {"part_cost": -1}])
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        PaddedTrainer(**option)


def test_with_neither_option_it_is_a_plain_trainer():
    assert_same_training(run(PaddedTrainer, "classes"), run(Trainer, "classes"))


# What would go wrong with no error


def test_a_part_with_no_label_is_left_out():
    data = [
        {"input_ids": ids(i), "completion_mask": [int(LENGTHS[i] < 15)] * LENGTHS[i]}
        for i in range(6)
    ]
    collator = PadCollator(masks={"input_ids": "attention_mask"})
    train = partial(run, task="gpt2", given={"data_collator": collator})
    assert_same_training(train(SPLIT, data=data), train(PaddedTrainer, data=data))
    with pytest.raises(ValueError, match="0 in every sample"):
        train(SPLIT, data=[x for x in data if not any(x["completion_mask"])])


def test_class_weights_are_found_after_many_other_classes():
    data = [
        {"input_ids": ids(i), "labels": (i // 2 + 1) * (i % 2)}
        for i in range(len(LENGTHS))
    ]
    weights = torch.tensor([1.0] * 11 + [20.0])
    own = with_loss(lambda out, labels: cross_entropy(out.logits, labels, weights))
    in_order = {"train_sampling_strategy": "sequential"}
    in_order["per_device_train_batch_size"] = 2
    with pytest.raises(ValueError, match="class weights"):
        run(own, "classes", model=classifier(12), data=data, **in_order)


def test_a_budget_that_would_favour_long_samples_is_refused():
    with pytest.raises(ValueError, match="count more.*only for the model's own loss"):
        run(partial(with_loss(class_weights), split=False, max_tokens=60), "classes")

    def train(**limit):
        samples = samples_for("classes")
        stream = BucketStream(samples, lambda x: len(x["input_ids"]), **limit)
        return run(PaddedTrainer, "classes", data=stream, max_steps=1)

    with pytest.raises(ValueError, match="count more.*batch_size in place of"):
        train(max_tokens=60)
    assert train(batch_size=4).passes


@pytest.mark.parametrize("container", [list, datasets.Dataset.from_list])
def test_evaluation_loses_no_loss_mask(container, tmp_path):
    sample = {"input_ids": [5, 6], "labels": [5, 6], "completion_mask": [0, 1]}
    with pytest.raises(ValueError, match="removes the field 'completion_mask'"):
        build(PaddedTrainer, "gpt2", tmp_path).evaluate(container([sample]))


def test_packed_rows_are_evaluated_and_not_predicted(tmp_path):
    given = {"data_collator": PackCollator(block_mask=True)}
    trainer = build(PaddedTrainer, "gpt2", tmp_path, given=given)
    assert trainer.evaluate(samples_for("gpt2")[:3])["eval_loss"] > 0
    with pytest.raises(ValueError, match="use a collator that pads"):
        trainer.predict(samples_for("gpt2")[:3])
