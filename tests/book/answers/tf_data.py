from answers import Answers

START, END = 1, 2

add_ends = Answers("add_ends")
make_batches = Answers("make_batches")


@add_ends.right
def cuts_after_the_start(ids, max_length):
    return ([START] + ids)[: max_length - 1] + [END]


@add_ends.right
def appends_while_there_is_room(ids, max_length):
    result = [START]
    for token in ids:
        if len(result) + 1 < max_length:
            result.append(token)
    result.append(END)
    return result


@add_ends.right
def overwrites_the_last(ids, max_length):
    result = [START, *ids, END][:max_length]
    result[-1] = END
    return result


@add_ends.wrong
def edits_the_input(ids, max_length):
    del ids[max_length - 2 :]
    ids.insert(0, START)
    ids.append(END)
    return ids


@make_batches.right
def prefetches(dataset, count):
    return dataset.cache().shuffle(count).padded_batch(4).prefetch(1)


@make_batches.right
def with_a_seed_and_a_big_buffer(dataset, count):
    shuffled = dataset.cache().shuffle(10 * count, seed=0)
    return shuffled.padded_batch(batch_size=4, padded_shapes=[None])


@make_batches.right
def shuffles_the_batches_too(dataset, count):
    return dataset.cache().shuffle(count).padded_batch(4).shuffle(count)


@make_batches.wrong
def shuffles_whole_batches(dataset, count):
    return dataset.cache().padded_batch(4).shuffle(count)


@make_batches.wrong
def shuffles_once(dataset, count):
    shuffled = dataset.cache().shuffle(count, reshuffle_each_iteration=False)
    return shuffled.padded_batch(4)


@make_batches.wrong
def one_big_batch(dataset, count):
    return dataset.cache().shuffle(count).padded_batch(count)


@make_batches.wrong
def repeats(dataset, count):
    return dataset.cache().shuffle(count).repeat().padded_batch(4)


@make_batches.wrong
def does_not_pad(dataset, count):
    return dataset.cache().shuffle(count).batch(4)


@make_batches.noted("small shuffle buffer")
def with_a_tiny_buffer(dataset, count):
    return dataset.cache().shuffle(2).padded_batch(4)


@make_batches.wrong
def batches_ragged(dataset, count):
    return dataset.cache().shuffle(count).ragged_batch(4)


@make_batches.wrong
def does_not_batch(dataset, count):
    return dataset.cache().shuffle(count)
