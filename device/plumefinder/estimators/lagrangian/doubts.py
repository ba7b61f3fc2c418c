"""Records from which hits cannot locate a source, in words for the user."""

from collections.abc import Sequence

import numpy as np

from plumefinder.estimators.lagrangian import intervals as row
from plumefinder.estimators.lagrangian.analysis import Analysis
from plumefinder.estimators.lagrangian.record import Spell, winds_mps

NO_WIND = (
    "Hits say nothing without the wind that brought them. Fit or check the anemometer, or give the wind's columns."
)
WIND_LOST = "Readings with no wind, or one that has stuck, are left out. Check the anemometer."
CALM = "The air is too calm for hits to point to the source. Wait for a breeze."
STEADY = "The wind never varies, as if it were typed in or the anemometer stuck. Hits need the wind of each second."
ONLY_HITS = (
    "Nearly every reading is a hit, so they say nothing about direction. "
    "Train the detector, or move away. A file also needs its rows without a hit."
)
LEFT_OUT = "A detector that fires nearly all the time is left out. Check it."
WINDBLIND = (
    "The hits do not follow the wind as one source's would. "
    "A detector may be faulty, or the wind be given as where it goes to."
)
NO_HITS = "There were no hits, so nothing is located, and nothing is ruled out."

CALM_BELOW_MPS, MOST_SHARE, ONLY_HITS_SHARE = 0.3, 0.7, 0.8
FOLLOWS_WIND_NATS, MANY_HITS, MANY_HITS_PER_S = 3.0, 30, 0.02
FEWEST_INTERVALS, LONG_WITHOUT_HITS_S = 20, 600.0


def always_fires(spells: Sequence[Spell]) -> bool:
    hits = np.concatenate([spell.table[row.HIT] for spell in spells])
    return bool(len(hits) >= FEWEST_INTERVALS and hits.mean() > ONLY_HITS_SHARE)


def is_windblind(analysis: Analysis, is_nearly_located: bool) -> bool:
    """Early on, hits have had no time to follow the wind. That is worth a warning only if they seem to tell."""
    has_many = analysis.hits > max(MANY_HITS, MANY_HITS_PER_S * analysis.seconds)
    is_blind = analysis.misfit.wind_nats < FOLLOWS_WIND_NATS or analysis.samples.source_probability < 0.5
    return is_blind and (is_nearly_located or has_many)


def hopeless(spells: Sequence[Spell]) -> str | None:
    """Why no estimate at all should be made, if so."""
    table = np.hstack([spell.table for spell in spells])
    if table.shape[1] < FEWEST_INTERVALS:
        return None
    is_hit, is_calm = table[row.HIT] > 0.0, np.abs(winds_mps(table)) < CALM_BELOW_MPS
    is_steady = np.concatenate([np.full(spell.table.shape[1], spell.is_steady) for spell in spells])
    telling = is_hit if is_hit.sum() >= FEWEST_INTERVALS else slice(None)
    reasons = {
        CALM: is_calm[telling].mean() > MOST_SHARE,
        STEADY: is_steady[telling].mean() > MOST_SHARE,
        ONLY_HITS: always_fires(spells),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)
