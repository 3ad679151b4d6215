"""Race six prompts on a small language model, and pay for no call twice.

The task is to say whether a review is good or bad. The 600 reviews are generated below, so the
answer is about this set only. Stop the script at any moment and run it again: the journal holds
every call that was made.

    pip install torch transformers
    python examples/race_prompts.py
"""

import argparse
import itertools
import re

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import urace

THINGS = ["film", "novel", "hotel", "meal", "concert", "laptop", "museum", "course", "play", "app"]
GOOD = ["wonderful", "a delight", "worth the money", "better than I hoped", "hard to fault"]
BAD = ["dreadful", "a letdown", "a waste of time", "worse than I feared", "easy to forget"]
FRAMES = [
    "The {thing} was {verdict}.",
    "I expected it to be {opposite}, but the {thing} was {verdict}.",
    "Friends called the {thing} {opposite}. For me it was {verdict}.",
    "The {thing} was {verdict}, although the one before was {opposite}.",
    "The {thing} was not {opposite} at all.",
    "Anyone who says that the {thing} was {opposite} is wrong.",
]

# name: the prompt, and the answers that mean good and bad
PROMPTS = {
    "bare": ("{review} Positive or negative?", "positive", "negative"),
    "instruction": (
        "Is this review positive or negative?\nReview: {review}",
        "positive",
        "negative",
    ),
    "options": (
        "Review: {review}\nWhat is the sentiment?\nOPTIONS:\n- negative\n- positive",
        "positive",
        "negative",
    ),
    "did they like it": ("{review}\nDid the writer like it? Answer yes or no.", "yes", "no"),
    "recommend": ("{review}\nWould the writer recommend it?", "yes", "no"),
    "good or bad": ("In the writer's view, was it good or bad? {review}", "good", "bad"),
}


def reviews():
    """(text, whether it is good), for every way to fill the frames."""
    for frame, thing, (good, bad) in itertools.product(FRAMES, THINGS, zip(GOOD, BAD, strict=True)):
        yield frame.format(thing=thing, verdict=good, opposite=bad), True
        yield frame.format(thing=thing, verdict=bad, opposite=good), False


def main():
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("--model", default="google/flan-t5-small", help="a hub name or a folder")
    options.add_argument("--journal", default="prompts.jsonl")
    args = options.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSeq2SeqLM.from_pretrained(args.model)

    def scorer(prompt, if_good, if_bad):
        def grade(item):
            review, is_good = item
            tokens = tokenizer(prompt.format(review=review), return_tensors="pt")
            reply = model.generate(**tokens, max_new_tokens=4)[0]
            words = re.findall(r"\w+", tokenizer.decode(reply, skip_special_tokens=True).lower())
            return words[:1] == [if_good if is_good else if_bad]

        return grade

    # A journal knows scorers by name, so the model is part of each.
    short = args.model.rstrip("/").rpartition("/")[2]
    scorers = {f"{short}: {name}": scorer(*parts) for name, parts in PROMPTS.items()}
    print(urace.race_items(list(reviews()), scorers, scope="this_set", journal=args.journal))


if __name__ == "__main__":
    main()
