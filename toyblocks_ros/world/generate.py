"""Random scenes, by upstream's recipe."""

from collections import Counter
from typing import Literal

import numpy as np

from toyblocks_ros.errors import InputError
from toyblocks_ros.world.blocks import Block, BlockSet
from toyblocks_ros.world.orientations import FACE_AXES, FACES, angles_between, showing
from toyblocks_ros.world.scenes import Placement, Scene
from toyblocks_ros.world.table import SPAWN_X, SPAWN_Y, WorkArea

Level = Literal["easy", "medium", "hard"]

BLOCK_COUNTS = (4, 10)
LETTERS = 4
GAP = 0.03  # With 4 cm blocks, neighbours stand 7 cm apart in x or in y.
MAX_YAW_DEG = 30
STACKED_SHARE = 0.25
TIME_LIMITS = {"easy": 120, "medium": 240, "hard": 600}

WORDS = """
ACE ACT AGE AIM AIR ANT APE ARC ARM ART AUK AXE BAG BAT BED BIT BOA BOT BOX BUS CAB CAP CAR CAT COB
COW CRY CUB CUD CUE CUP DEN DEW DIG DOG DRY DUE DUG DUN DYE EAR ELF ELK ELM EMU END FEW FEZ FIG FLU
FLY FOX FUN GEL GEM GNU GUM GUY GYM HAT HEM HEN HEX HUE HUG HUM ICE INK IVY JAM JAR JAY JUG KEG KEY
KIT LED LEG MAP MEN MUD MUG NEW OAK OAR ORB OWL PEG PEN PEW PLY PUG PUN RAT RIB SHE SHY SKY SLY SPY
SUE SUM SUN SUP TAB TOY USE VAN VEX WAX WED WHY YES YEW ZEN ZIP
""".split()  # noqa: SIM905


def generate_many(
    count: int,
    seed: int,
    blocks: BlockSet,
    pool: list[Block],
    area: WorkArea,
    level: Level = "easy",
    infeasible: float = 0.0,
) -> list[Scene]:
    """Scenes that use every word the pool can spell before repeating one.

    A pool that spells no word gets towers of any three of its blocks. A share `infeasible` of
    the scenes lack one block of their word.
    """
    if len(pool) < 3:
        raise InputError(
            f"a scene draws on three blocks or more, not {len(pool)}. Use more blocks."
        )
    rng, labels = np.random.default_rng(seed), [block.label for block in pool]
    known = [word for word in WORDS if set(word) <= set(map(str.upper, labels))]
    words: list[str] = []
    while len(words) < count:
        words += rng.permutation(known).tolist() or [" ".join(rng.choice(labels, 3, replace=False))]
    lacking = np.random.default_rng([seed, 1]).permutation(count) < round(infeasible * count)
    return [
        generate(rng, word, blocks, pool, area, level, bool(impossible))
        for word, impossible in zip(words, lacking, strict=False)
    ]


def generate(
    rng: np.random.Generator,
    word: str,
    blocks: BlockSet,
    pool: list[Block],
    area: WorkArea,
    level: Level = "easy",
    impossible: bool = False,
) -> Scene:
    """One scene for a word, with distractors drawn from `pool`."""
    goal = blocks.word(word)
    spare = Counter({block.label: block.copies for block in pool}) - Counter(goal)
    if impossible:
        missing = goal[rng.integers(len(goal))]
        goal = [label for label in goal if label != missing]
        del spare[missing]
    shuffled = [str(label) for label in rng.permutation(list(spare.elements()))]
    letters = [label for label in shuffled if blocks.by_label[label].is_letter]
    others = [label for label in shuffled if label not in letters]
    wanted = max(0, LETTERS - len(goal))
    count = max(len(goal), int(rng.integers(BLOCK_COUNTS[0], BLOCK_COUNTS[1] + 1)))
    labels = (goal + letters[:wanted] + others + letters[wanted:])[:count]

    placements: list[Placement] = []
    spots: list[np.ndarray] = []
    for label in map(str, rng.permutation(labels)):
        entry = {"block": label, "yaw_deg": int(rng.integers(-MAX_YAW_DEG, MAX_YAW_DEG + 1))}
        if placements and placements[-1].on is None and rng.random() < STACKED_SHARE:
            entry["on"] = placements[-1].block
        else:
            spots.append(draw_spot(rng, area, spots))
            entry["x"], entry["y"] = spots[-1]
        entry |= _draw_orientation(rng, blocks.by_label[label], level)
        placements.append(Placement.model_validate(entry))
    return Scene(word=word, impossible=impossible, time_limit=TIME_LIMITS[level], blocks=placements)


def draw_spot(rng: np.random.Generator, area: WorkArea, taken: list[np.ndarray]) -> np.ndarray:
    for _ in range(5000):
        spot = np.round([rng.uniform(*SPAWN_X), rng.uniform(*SPAWN_Y)], 3)
        apart = all(np.abs(spot - other).max() >= area.edge + GAP for other in taken)
        if apart and all(
            area.in_spawn_area(area.centre(spot[0], spot[1], level)) for level in (0, 1)
        ):
            return spot
    raise InputError("no room for the blocks where this rig can reach and see. Check its table.")


def _draw_orientation(rng: np.random.Generator, block: Block, level: Level) -> dict[str, object]:
    """Medium turns the glyph so that it does not count; hard hides it from front and top."""
    if level == "easy" or not block.faces:
        return {}
    options = [
        {"shows": face, "turns": turns}
        for face in (FACES[:1] if level == "medium" else FACES[1:])
        for turns in range(4)
        if angles_between(showing(face, turns)[None], block.spelling_orientations).min() > 0.1
        and showing(face, turns)[2] @ FACE_AXES[0, 0] < 1
    ]
    return dict(options[rng.integers(len(options))])
