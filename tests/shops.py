"""A generated shop whose customers keep to one aisle, so that the right recommendations are known."""

import numpy as np

AISLES = ["tea", "garden", "toys", "paint", "books", "lamps", "shoes", "soap"]
EVENTS = {"events": {"item": "sku", "group": "order", "time": "time"}}
DAY = 86_400
START = 1_700_000_000


def aisle(sku):
    return sku.split("-")[0]


def orders(first_day=0, days=30, per_day=40, shelf=25, seed=0):
    """Rows of (order, sku, time). A day's rows are the same in every log that has it."""
    rows, odds = [], 1 / np.arange(3, 3 + shelf)
    for day in range(first_day, first_day + days):
        random = np.random.default_rng([seed, day])
        for number in range(per_day):
            name, time = random.choice(AISLES), START + day * DAY + number * 600
            places = random.choice(shelf, random.integers(2, 7), replace=False, p=odds / odds.sum())
            rows += [(f"{day}.{number}x", f"{name}-{place}", time) for place in places]
    return rows


def as_csv(rows, header="order,sku,time"):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def catalog(shelf=27, price=3):
    """By default each aisle has two items that nobody has ordered."""
    rows = [(f"{name}-{at}", f"Fine {name} no {at}", name, price + at) for name in AISLES for at in range(shelf)]
    return as_csv(rows, "sku,title,aisle,price")
