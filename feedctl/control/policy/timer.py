"""Policy `timer`: give the usual amount, or else the ration."""

from feedctl.control.policy.base import Decision, Interval, Policy, Step, ending
from feedctl.control.records import Reason


class Timer(Policy):
    needs_sensor = False
    reason_at_cap = Reason.RATION
    _offered = False

    def update(self, interval: Interval) -> Decision | None:
        if self._offered:
            return None if interval.feeding else ending(interval.time_s, Reason.RATION)
        self._offered = True
        offer_g = min(self.plan.expected_g or self.plan.ration_g, self.plan.cap_g)
        return Decision(interval.time_s, Step.OFFER, f"Give {offer_g:.0f} g by the clock.", offer_g)
