"""Commands that record refills and feed given by hand."""

from dataclasses import replace

from feedctl.config.fields import Json, Positive
from feedctl.control.books.doubts import overdose_question
from feedctl.control.ration import plausibility
from feedctl.control.records import Kind, Reason
from feedctl.errors import BadValueError
from feedctl.service.commands.base import Command, Label, Note, Record
from feedctl.service.commands.feeds import delivered_lot
from feedctl.service.farm import Farm
from feedctl.store.entries import EntryKind
from feedctl.store.views import rounded

COMPARED_REFILLS = 20


class Refill(Record):
    grams: Positive | None = None  # what the hopper holds now; full, if not given
    added_g: Positive | None = None  # or what was poured in
    lot: Label | None = None  # the oldest in the store, if not given

    async def run(self, farm: Farm) -> Json:
        tank = farm.tank(self.tank)
        state = tank.state
        if self.grams and self.added_g:
            raise BadValueError("give what the hopper holds now or what was added, not both")
        lot = await delivered_lot(farm, state.feed_name, self.lot)
        topped_up_g = self.added_g and self.added_g + (state.saved.hopper_left_g or 0.0)
        if not (grams := self.grams or topped_up_g or state.config.hopper_g):
            raise BadValueError("say how many grams the hopper holds now, or set hopper_g for the tank")
        earlier = (
            [] if state.config.hopper_g else await state.standing_entries(EntryKind.REFILL, COMPARED_REFILLS)
        )
        most_g = max((entry.figures["grams"] for entry in earlier), default=0)
        ration_g = tank.ration.today.ration_g
        self.stop_unless_sure(plausibility.refill_question(grams, state.config.hopper_g, most_g, ration_g))
        today = farm.context.now().day
        fed = (one for one in state.meals if one.day == today and one.ended_s and one.kind is not Kind.HAND)
        fed_before_g = sum(meal.grams for meal in fed)
        figures = {"grams": grams, "feed": state.feed_name, "lot": lot, "fed_before_g": fed_before_g}
        entry = state.enter(EntryKind.REFILL, self._origin, figures)
        state.set_hopper(grams)
        await farm.context.writer.commit()
        return {"id": entry.id, "hopper_left_g": grams}


class HandFeed(Record):
    grams: Positive
    lot: Label | None = None
    medicated: bool = False  # it counts toward the daily dose of the tank's course
    note: Note = ""

    async def run(self, farm: Farm) -> Json:
        lot = await delivered_lot(farm, farm.tank(self.tank).state.feed_name, self.lot)
        tank, now = farm.tank(self.tank), farm.context.now()
        tank.update(now)
        fed_g, plan = tank.state.fed_today_g(now), tank.ration.today
        course = tank.state.treatments.course_on(now.day) if self.medicated else None
        if self.medicated and not course:
            raise BadValueError(f"{tank.name} has no dose due today; record its course first")
        self.stop_unless_sure(
            plausibility.hand_feed_question(self.grams, fed_g, plan),
            overdose_question(course, course.given_g(tank.state.meals, now.day) + self.grams)
            if course
            else None,
        )
        given = tank.state.new_meal(Kind.HAND, now, grams=self.grams, note=self.note)
        given = replace(given, medicine=course.medicine if course else "")
        figures = {"grams": self.grams, "feed": given.feed, "lot": lot}
        tank.state.enter(EntryKind.HAND_FEED, self._origin, figures, self.note, id=given.id)
        tank.conclude(replace(given, ended_s=now.wall_s, reason=Reason.RATION))
        for other in farm.tanks.values():
            if other.meal_run and other.admission:
                other.meal_run.keep_within(other.admission.day_caps())
        await farm.context.writer.commit()
        return {"id": given.id, "fed_today_g": rounded(tank.state.fed_today_g(now))}


COMMANDS: dict[str, type[Command]] = {
    "refill": Refill,
    "hand-feed": HandFeed,
}
