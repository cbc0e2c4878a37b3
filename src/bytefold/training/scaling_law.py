"""The vocabulary size that suits a model's size, by Tao et al., "Scaling Laws with Vocabulary".

These are the constants of their first approach, a fit to models that were trained at equal compute.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

#: The weights outside the vocabulary, and in it, are each a factor times a power of the compute.
_OTHERS = math.exp(-2.48465), 0.5
_VOCABULARY = math.exp(-1.58903), 0.41636
#: The sizes of their models, without the vocabulary.
TESTED = 33_000_000, 2_870_000_000


@dataclass(frozen=True)
class Recommendation:
    vocab_size: int
    #: Of the sizes that were tried, the one that is nearest by ratio.
    nearest: int
    #: The model is smaller or larger than all that the law was fitted to or tested on.
    is_extrapolation: bool


def recommend(model_size: int, width: int, tried: list[int]) -> Recommendation:
    """
    >>> recommend(70 * 10**9, 8192, [32_000, 256_000])
    Recommendation(vocab_size=212000, nearest=256000, is_extrapolation=True)
    """
    compute = (model_size / _OTHERS[0]) ** (1 / _OTHERS[1])
    size = max(_VOCABULARY[0] * compute ** _VOCABULARY[1] / width, 1)
    nearest = min(tried, key=lambda other: abs(math.log(other / size)))
    is_tested = TESTED[0] <= model_size <= TESTED[1]
    return Recommendation(round(float(f"{size:.3g}")), nearest, not is_tested)
