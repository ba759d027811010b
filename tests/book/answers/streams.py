from itertools import islice

from answers import Answers

take_share = Answers("take_share")
batches_left = Answers("batches_left")


@take_share.right
def by_remainder(samples, rank, ranks, worker, workers):
    return [
        sample
        for i, sample in enumerate(samples)
        if divmod(i % (ranks * workers), workers) == (rank, worker)
    ]


@take_share.right
def with_islice(samples, rank, ranks, worker, workers):
    return islice(samples, rank * workers + worker, None, ranks * workers)


@take_share.right
def looks_up_its_place(samples, rank, ranks, worker, workers):
    places = [(r, w) for r in range(ranks) for w in range(workers)]
    return samples[places.index((rank, worker)) :: len(places)]


@batches_left.right
def counts_steps_in_an_epoch(batches, steps, per_step):
    return batches[steps % (len(batches) // per_step) * per_step :]


@batches_left.right
def with_divmod(batches, steps, per_step):
    _, done = divmod(steps * per_step, len(batches))
    return list(islice(batches, done, None))


@batches_left.right
def replays_the_run(batches, steps, per_step):
    left = batches
    for _ in range(steps):
        left = left[per_step:] or batches
    return left
