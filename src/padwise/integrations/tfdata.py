"""From ragged Python samples to padded `tf.data` batches. Pads on the right only."""

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from padwise._arguments import plain_number, read_count
from padwise._collate.structure import in_field, is_text, record_like, split_fields
from padwise._pad.dtypes import cast, common_dtype
from padwise._pad.nested import read_blocks
from padwise._pad.reading import common_ndim

__all__ = ["from_samples", "padded_batches"]


def from_samples(samples: Iterable[Any]) -> tf.data.Dataset:
    """A data set of ragged samples, which ``from_tensor_slices`` refuses.

    Args:
        samples: Arrays, lists, scalars or strings, alone or in dicts and tuples. They
            are held in memory. Arrays keep their dtype; Python ints become int64 and
            Python floats float32. The first axis is left open, as is any other on
            which the samples differ.

    Returns:
        A ``tf.data.Dataset`` with one element for each sample, for `padded_batches`.

    >>> from padwise.integrations.tfdata import from_samples
    >>> dataset = from_samples([([4, 5, 6], 0), ([7], 1)])
    >>> for ids, label in dataset.as_numpy_iterator():
    ...     print(ids, label)
    [4 5 6] 0
    [7] 1

    Raises:
        ValueError, TypeError: On bad input, naming the field and the sample.
    """
    if isinstance(samples, Mapping) or hasattr(samples, "columns"):
        raise TypeError(
            f"samples is a {type(samples).__name__}, so its names would be read as the "
            "samples. Pass a list with one item per sample, such as "
            "pandas.DataFrame(samples).to_dict('records')."
        )
    rows = list(samples)
    if not rows:
        raise ValueError("there is no sample 0. Pass at least one sample.")
    arrays, spec = _read(rows, "")

    def generate() -> Iterator[Any]:
        yield from arrays

    dataset = tf.data.Dataset.from_generator(generate, output_signature=spec)
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(len(arrays)))
    return dataset.cache()  # a Python generator is slow


def padded_batches(
    dataset: tf.data.Dataset,
    batch_size: int,
    *,
    padding_values: Any = None,
    padded_shapes: Any = None,
    shuffle_buffer: int = 0,
    seed: int | None = None,
) -> tf.data.Dataset:
    """Shuffle, pad and prefetch, in the order that mixes batches each epoch.

    Args:
        dataset: Unbatched elements.
        batch_size: Elements per batch. The last batch may be smaller.
        padding_values: One number for every field of numbers, or the elements'
            structure with a value for each. A dict may leave fields out, which get 0.
            A value that the field's dtype cannot hold is an error.
        padded_shapes: The shape to pad each field to, as in ``Dataset.padded_batch``.
        shuffle_buffer: How many elements to shuffle among. The default keeps their
            order; for training, pass the number of samples.
        seed: Makes the sequence of epochs repeatable.

    Returns:
        A ``tf.data.Dataset`` of batches, which are padded on the right.

    >>> from padwise.integrations.tfdata import from_samples, padded_batches
    >>> dataset = from_samples([([4, 5, 6], 0), ([7], 1)])
    >>> for ids, labels in padded_batches(dataset, batch_size=2).as_numpy_iterator():
    ...     print(ids.tolist(), labels.tolist())
    [[4, 5, 6], [7, 0, 0]] [0, 1]

    It caches nothing, since that would freeze a random step before it. `from_samples`
    has a cache. After a slow ``map`` of your own, call ``cache()`` yourself.
    """
    shuffle_buffer, seed = _python_number(shuffle_buffer), _python_number(seed)
    if not tf.is_tensor(batch_size):
        batch_size = read_count("batch_size", batch_size)
    if shuffle_buffer is True:
        raise ValueError(
            "shuffle_buffer=True would mean 1, which shuffles nothing. Pass the number "
            "of samples."
        )
    values = _typed(padding_values, dataset.element_spec, "")
    if shuffle_buffer:
        dataset = dataset.shuffle(shuffle_buffer, seed=seed)
    dataset = dataset.padded_batch(batch_size, padded_shapes, values)
    return dataset.prefetch(tf.data.AUTOTUNE)


def _python_number(value: Any) -> Any:
    """A NumPy or PyTorch scalar as a Python one. TensorFlow reads its own."""
    return value if tf.is_tensor(value) else plain_number(value)


def _typed(value: Any, spec: Any, name: str) -> Any:
    """Pad values in each field's own dtype, which `padded_batch` insists on."""
    if value is None:
        return None
    if not isinstance(spec, Mapping | tuple):
        with in_field(name):
            return _typed_leaf(value, spec.dtype)

    specs = {field: part for _, field, (part,) in split_fields([spec], name)}
    given = dict.fromkeys(specs, value)
    if isinstance(value, list | tuple):
        with in_field(name):
            value = _in_order(value, spec)
    if isinstance(value, Mapping | tuple):
        given = {field: part for _, field, (part,) in split_fields([value], name)}
    if unknown := given.keys() - specs.keys():
        raise ValueError(
            f"padding_values names the field {min(unknown)!r}, which the elements do "
            f"not have. Their fields are {list(specs)}."
        )
    parts = [_typed(given.get(field), part, field) for field, part in specs.items()]
    return _build(spec, parts)


def _in_order(values: Any, spec: Any) -> tuple[Any, ...]:
    """Pad values that were given by position, as a tuple like the elements."""
    if isinstance(spec, Mapping):
        raise ValueError(
            f"padding_values is a {type(values).__name__}, but the elements are dicts. "
            f"Pass a dict with some of the keys {list(spec)}."
        )
    if len(values) != len(spec):
        raise ValueError(
            f"padding_values has {len(values)} value(s), but the elements have "
            f"{len(spec)} field(s). Pass one value for each field, or a single number."
        )
    return record_like(spec, values)


def _typed_leaf(value: Any, dtype: tf.DType) -> Any:
    if tf.is_tensor(value):
        if value.dtype == dtype:
            return value
        value = tf.get_static_value(value)
    value = _python_number(value)
    if dtype == tf.string and isinstance(value, str | bytes):
        return value
    if not isinstance(value, numbers.Number):
        raise ValueError(
            f"padding_values gives {value!r:.40} for a tensor of {dtype.name}. Give "
            "this field a single pad value of that type."
        )
    if dtype == tf.string:
        return None  # a number is for the fields of numbers: strings are padded with ""
    if not _fits(value, dtype):
        raise ValueError(
            f"the pad value {value!r} does not fit {dtype.name}. In padding_values, "
            "give this field a pad value that does, or cast it to a wider dtype."
        )
    return tf.constant(np.array(value).astype(dtype.as_numpy_dtype))


def _fits(value: Any, dtype: tf.DType) -> bool:
    """A float may round, but not to infinity or to zero. No other value may change."""
    try:
        with np.errstate(all="ignore"):
            stored = np.array(value).astype(dtype.as_numpy_dtype).item()
    except OverflowError:
        return False
    if dtype.is_floating:
        return math.isinf(stored) == math.isinf(value) and bool(stored) == bool(value)
    return bool(stored == value)


def _build(template: Any, parts: Iterable[Any]) -> Any:
    if isinstance(template, Mapping):
        return dict(zip(template, parts, strict=True))
    return record_like(template, list(parts))


def _read(column: list[Any], name: str) -> tuple[list[Any], Any]:
    """One field's samples as arrays, and the spec that fits them all."""
    first = column[0]
    if not isinstance(first, Mapping | tuple):
        with in_field(name):
            return _read_leaf(column)
    fields = [_read(part, field) for _, field, part in split_fields(column, name)]

    rows = zip(*(arrays for arrays, _ in fields), strict=True)
    return [_build(first, r) for r in rows], _build(first, (spec for _, spec in fields))


def _read_leaf(column: list[Any]) -> tuple[list[Any], tf.TensorSpec]:
    if is_text(column):
        arrays = [np.array(item, dtype=object) for item in column]
        return arrays, tf.TensorSpec([None] * arrays[0].ndim, tf.string)

    items = [np.asarray(s) if isinstance(s, tf.Tensor) else s for s in column]
    blocks = read_blocks(items)
    ndim, dtype = common_ndim(blocks), common_dtype(blocks)
    rows: list[list[Any]] = [[] for _ in items]
    for block in blocks:
        rows[block.sample].append(block)
    arrays = []
    for i, parts in enumerate(rows):
        if len({part.shape for part in parts}) > 1:
            raise ValueError(
                f"sample {i} is ragged inside, and an element must be one "
                "tensor. Pad it first with padwise.pad."
            )
        shape = parts[0].shape + (0,) * (ndim - len(parts[0].shape))
        array = np.array([cast(part, dtype).numpy() for part in parts])
        arrays.append(array.reshape(shape))

    tails = {array.shape[1:] for array in arrays if array.size} or {arrays[0].shape[1:]}
    if len(tails) == 1:  # such as (time, 80): an empty sample takes the 80 too
        (tail,) = tails
        arrays = [a if a.size else a.reshape(0, *tail) for a in arrays]
    shapes = zip(*(array.shape for array in arrays), strict=True)
    sizes = [
        s[0] if axis and len(set(s)) == 1 else None for axis, s in enumerate(shapes)
    ]
    return arrays, tf.TensorSpec(sizes, tf.as_dtype(arrays[0].dtype))
