"""The trainer's twelve tuning constants. Chapters 2, 4 and 10 give their reasons."""

# Chapter 2
G0 = 0.1  # where AdaGrad's sums start, so that a tiny first gradient takes a tiny step
RECENCY = 5.0  # step t has the share 5 / (4 + t) of the running mean, so early steps fade
FEW = 10  # fewer rows than this are no evidence; FEW² measure a rate roughly
STEP = 3.0  # the factor between two trials of the search
LINEAR_RATE, LINEAR_PRIOR = (
    1.0,
    0.2,
)  # a logit moves by about 1 at first, and has variance 5

# Chapter 4
EMBEDDING_RATE, EMBEDDING_PRIOR = 2.0, 1.5

# Chapter 10
NETWORK_PRIOR = 1.0  # for embeddings under a network, whose decay holds them back as well
NETWORK_RATE, WEIGHT_DECAY = 0.004, 0.6
MIN_STEPS = 32  # in an epoch: a small log gets smaller batches


def for_weights(terms: float) -> tuple[float, float]:
    """η and λ for weights of which a logit adds up this many.

    They all step the same way at once, and they share the logit's variance.
    """
    return LINEAR_RATE / terms, LINEAR_PRIOR * terms


def for_embeddings(m: float, prior: float = EMBEDDING_PRIOR) -> tuple[float, float]:
    """η and λ for embeddings, in rows of m features. Each has about m partners."""
    return EMBEDDING_RATE / m, prior * m
