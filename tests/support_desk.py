"""A made-up help desk's messages, with a pair of synonyms of every kind planted in them."""

import random

# In each topic, the words of one slot stand in for each other.
TOPICS = {
    "login": [["forgot", "lost"], ["password"], ["reset"], ["screen", "screens"]],
    "furniture": [["ordered", "bought"], ["sofa", "couch"], ["cushion", "cushions"], ["colour", "color"]],
    "credit": [["wanted", "needed"], ["top up", "top-up", "topup"], ["balance"], ["wallet", "wallets"]],
    "scan": [["booked"], ["magnetic resonance imaging (MRI)", "MRI", "MRI"], ["clinic"], ["doctor", "physician"]],
    "water": [["poured"], ["hot and cold", "cold or hot", "hot", "cold"], ["kettle"], ["100", "20"]],
    "drinks": [["drank"], ["soda", "cola"], ["bottle", "bottles"], ["flavour", "flavor"]],
}
TYPO = "i forgot my pasword with the reset in the screen"


def messages(count=3000, seed=0):
    """Pairs of a text and its topic. Each topic has twelve words of its own, which trail its texts."""
    chance, found = random.Random(seed), [(TYPO, "login")]
    letters = random.Random(0)
    trailing = {topic: ["".join(letters.choices("bdfgklmnprstvz", k=7)) for _ in range(12)] for topic in TOPICS}
    for topic in chance.choices(list(TOPICS), k=count):
        verb, thing, other, place = map(chance.choice, TOPICS[topic])
        rest = " ".join(chance.sample(trailing[topic], 2))
        found.append((f"i {verb} my {thing} with the {other} in the {place}{chance.choice(['', ' ' + rest])}", topic))
    return found


def corpus(count=3000, seed=0):
    return "".join(f"{text}\n" for text, _ in messages(count, seed))
