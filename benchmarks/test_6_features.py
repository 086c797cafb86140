"""Features and interfaces, on skewed and tied rows with a few missing"""

from functools import partial

import pytest
from features import FEATURES
from interfaces import INTERFACES, OPTIONS, peers_for
from rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module", params=[3, 5, 7], ids=lambda power: f"1e{power}")
def rows(request):
    return Rows(10**request.param)


def by_name(rivals):
    """A peer's forms are numbered."""
    return {f"{name} ({form})": call for form, (name, call) in enumerate(rivals, 1)}


@pytest.mark.parametrize("feature", FEATURES)
def test_feature(race, rows, feature):
    ours, rivals = FEATURES[feature](rows)
    if not rivals:
        pytest.skip("its peer would take minutes")
    race(f"{feature}, {rows.n:,} rows", ours, by_name(rivals))


@pytest.mark.parametrize("interface", INTERFACES)
def test_interface(race, rows, interface):
    ours, rivals = INTERFACES[interface](rows), by_name(peers_for(interface, rows))
    race(f"from {interface}, {rows.n:,} rows", ours, rivals)


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("interface", [name for name in INTERFACES if name != "NumPy"])
def test_cross(race, rows, interface, option):
    """A ratio far from the others of its interface shows a slow path."""
    ours, plain = (
        partial(INTERFACES[own](rows), **OPTIONS[option]) for own in (interface, "NumPy")
    )
    race(f"{option} from {interface}, {rows.n:,} rows", ours, {"own arrays": plain}, None)
