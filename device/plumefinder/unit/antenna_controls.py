"""What the buttons do for an antenna."""

from functools import partial

from plumefinder.unit.antenna import AntennaChannel
from plumefinder.unit.menu import Action, confirm
from plumefinder.unit.trainer import Step

TRAIN, RECORD, WAVE, SEARCH, CANCEL = "Train antenna", "Record clean air", "Wave", "Search", "Cancel"


def antenna_items(antenna: AntennaChannel) -> dict[str, Action]:
    def forget() -> str:
        antenna.forget_training()
        return "Training forgotten"

    if antenna.trainer.is_under_way:
        return {"Cancel training": partial(antenna.trainer.abandon, "cancelled")}
    record = partial(antenna.trainer.go_to, Step.BACKGROUND)
    items: dict[str, Action] = {TRAIN: partial(confirm, "Is the source downwind?", RECORD, record)}
    if antenna.has_own_training:
        items["Forget training"] = partial(confirm, "Fitted new antennae?", "Forget it", forget)
    return items


def training_button(antenna: AntennaChannel | None) -> tuple[str, Action] | None:
    """The right button's label and job, while training has it."""
    if antenna is None or antenna.trainer.step is Step.IDLE:
        return None
    if antenna.trainer.step is Step.READY:
        return WAVE, partial(antenna.trainer.go_to, Step.WAVING)
    if antenna.trainer.step is Step.PUT_AWAY:
        return SEARCH, antenna.search_again
    return CANCEL, partial(confirm, "Stop training?", "Stop", partial(antenna.trainer.abandon, "cancelled"))
