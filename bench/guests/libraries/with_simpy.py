"""A queue with three servers."""

import random
from collections.abc import Iterator

import simpy


def bench_queue(seed: int) -> dict[str, float]:
    rng, world, waits = random.Random(seed), simpy.Environment(), []
    servers = simpy.Resource(world, 3)

    def customer() -> Iterator[object]:
        arrival = world.now
        with servers.request() as turn:
            yield turn
            waits.append(world.now - arrival)
            yield world.timeout(rng.expovariate(0.4))

    def arrivals() -> Iterator[object]:
        for _ in range(2000):
            yield world.timeout(rng.expovariate(1))
            world.process(customer())

    world.process(arrivals())
    world.run()
    return {"min:wait": sum(waits) / len(waits)}
