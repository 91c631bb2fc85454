"""Every constant of the policies. `feedctl evaluate --set NAME=VALUE` scores a change to any of them.

docs/appetite.md says how they were chosen.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # A tank that has a profile. Amounts are shares of its usual meal, unless they say otherwise.
    known_baseline_intervals: int = 16  # heard before the taste
    taste: float = 0.019  # of the ration
    zero_taste: float = 0.05  # for a sensor that reads 0 on quiet water

    # Runs.
    safe_chance: float = 0.27  # the safe amount is what the fish want, but for this chance
    run_s: float = 28.0  # a run's pace would give the safe amount in this time...
    least_run_s: float = 0.83  # ...and the smallest round in this
    audible_pace: float = 2.1  # it is also at least this many times as fast as can just be heard
    threshold_pace: float = 0.0063  # and this much a second, for a sensor that reads 0 on quiet water
    first_run: float = 0.19  # a run is at most this...
    run_growth: float = 1.4  # ...and this many times what has been given
    longest_run: float = 0.41  # a pause then checks that the activity still follows the feed
    slow_run: float = 0.33  # it is longer by this share...
    slow_meal_s: float = 600.0  # ...on a feeder that takes this long over a meal
    slow_least: float = 0.4  # there it also gives this share of the safe amount before anything may end it
    stop_rule: bool = True  # whether two declining cycles end a run...
    rule_under: float = 0.65  # ...once they are under this share of its highest
    run_risk: float = 0.061  # a run also ends at this chance that the fish will be full...
    ahead_s: float = 0.63  # ...within this time...
    margin: float = 0.02  # ...and this share of what has been given
    most_afloat: float = 0.066  # or when more than this is waiting to be eaten
    disturbed: float = 0.11  # or when a disturbance has grown by this share of the activity of keen fish

    # Pauses.
    pause_s: float = 5.7
    pause_lags: float = 0.97  # more, times the lag of the fish's response
    rough_pause_s: float = 3.8  # more, times the disturbance
    cleared: float = 0.00088  # a pause goes on while more than this is still being eaten...
    longest_pause_s: float = 45.0  # ...up to this

    # Rounds, in the taper and in rough water.
    taper_under: float = 2.4  # smallest rounds: a smaller safe amount is offered in rounds
    rough: float = 0.17  # a disturbance from which feed is given only in rounds
    round_share: float = 0.34  # of the safe amount...
    rough_round: float = 0.033  # ...up to this
    least_run: float = 0.021  # the smallest round, as a share of what has been given...
    least_run_from: float = 0.57  # ...or of this much
    audible_round_s: float = 15.0  # it is also what the rate that can just be heard gives in this time...
    largest_round: float = 0.12  # ...up to this
    threshold_round: float = 0.023  # and this, for a sensor that reads 0 on quiet water
    round_pace: float = 0.014  # a second...
    round_audible: float = 19.0  # ...or this many times as fast as can just be heard

    # The meal ends when the fish's expected shortfall is less than the cost of another round.
    round_cost: float = 0.054  # in time and wear, as a share of what has been given
    faint_margin: float = 0.032  # more, times the quiet level as a share of the level of keen fish
    ahead: float = 0.3  # a round counts as wasted if the fish want less than this share of it
    waste_weight: float = 4.6  # a gram of waste counts as so many of shortfall
    taste_weight: float = 6.9  # the same after only a taste
    rough_weight: float = 1.1  # it grows by this share for each unit of disturbance
    tail_power: float = 0.58  # the cost grows with this power of the fade's bend
    lean_factor: float = 2.2  # and by this factor for thrift, or falls by it for growth
    stand_in_thrift: float = 0.35  # and by this one once another source has taken over

    # A meal is not ended on the model's word alone. A round follows a run...
    least_inferred: float = 0.3  # ...in a meal that is smaller than this...
    level_run: float = 0.8  # ...or if the run's last cycle had this share of its highest...
    overfed: float = 0.8  # ...unless too much has been given, with this chance
    # A poor meal goes on while its rounds are answered nearly as well as its taste was.
    still_keen: float = 0.5  # of the taste's response for each gram...
    keen_z: float = 2.5  # ...by so many standard errors
    doubting_round: float = 0.04
    known_lead_intervals: int = 6  # the baseline of a round
    sure: float = 0.9

    # Sinking feed is caught only while little of it is in the water, and less of it as the fish fill.
    sinking_meal_s: float = 300.0  # no run or round is faster than would give the usual meal in this time
    sinking_thrift: float = 1.4  # times what is left to the fish

    # A portion.
    portion_taste: float = 0.11  # of the portion
    portion_pause_s: float = 13.0
    portion_stop: float = 0.5  # the chance that they want under half of it
    portion_cut: float = 0.51  # the chance that it is being left
    portion_s: float = 30.0
    portion_growth: float = 0.1  # for each keen portion in a row
    portion_refusal: float = 0.35  # the prior chance that nothing eats
    refused_share: float = 0.008  # of the biomass, in portions refused in a row: fish off their feed
    unproven_portions: int = 24  # keen in a row, before a person is asked to look

    # The bank of Kalman filters. Walks are standard deviations for each step, and scatters for each meal.
    hypotheses: int = 13
    overlap: float = 0.47  # the standard deviation of each, as a share of their spacing
    least_appetite: float = 0.08  # of the ration
    most_appetite: float = 2.0
    appetite_scatter: float = 0.36
    odd_appetite: float = 0.09  # the prior for any appetite at all, against 1 for the usual one
    no_appetite: float = 0.061
    cut_offs: int = 2  # hypotheses that feed has stopped falling
    cut_off_every: int = 2  # steps
    cut_off_chance: float = 0.003
    least_log_weight: float = 30.0  # under the best, so that any hypothesis can come back
    least_gain: float = 1.5  # baselines; a tank that is not known is taken to be no fainter
    least_meal_share: float = 0.003  # of the biomass
    first_steps: int = 9  # heard before an unknown gain is guessed
    # Of the traits in a tank that is not known, in the order of `Traits`.
    trait_spreads: tuple[float, ...] = (
        1.0, 0.19, 0.19, 1.1, 0.12, 0.4, 0.33, 0.87, 1.2, 0.79, 0.34, 0.55, 0.041
    )  # fmt: skip
    trait_drift: float = 0.035  # of those, from meal to meal
    shape_reversion: float = 0.049  # toward the usual fade and bend, from meal to meal
    fade_scatter: float = 0.12
    gain_scatter: float = 0.12
    gain_doubt: float = 0.25  # more, for each weak meal in a row
    most_gain_scatter: float = 0.6
    stand_in_scatter: float = 0.5  # when another source takes over in a meal
    gain_walk: float = 0.0041
    baseline_walk: float = 0.0072
    baseline_change: float = 2.5  # a baseline that is off by this factor casts doubt on the gain
    least_baseline: float = 0.01  # of the gain, in that comparison, so that a sensor may read 0
    stock_change: float = 1.3  # and a biomass, on every trait
    splash_power: float = 0.69  # of the feed rate
    splash_scatter: float = 0.8  # baselines, at the top rate
    loud_splash: float = 2.9
    level_floor: float = 0.063  # of the gain, so that a sensor may read 0
    first_noise: float = 0.25
    least_noise: float = 0.17
    noise_following: float = 0.03
    correlated_steps: float = 1.3  # so many count as one measurement
    filter_dof: float = 7.0  # of Student's t: heavy tails, so that a knock does not settle the matter
    vagueness: float = 0.84  # how much a filter loses for a vague prediction; 1 by Bayes' rule
    surprise_following: float = 0.2
    surprise_limit: float = 0.95  # of the mean innovation, in standard deviations
    disturbance_jump: float = 0.52
    disturbance_walk: float = 0.011

    # What a meal showed, and what it teaches.
    least_heard_intervals: int = 16
    keen_share: float = 0.12  # fish that probably want this much more than they were given are keen
    keen: float = 0.5  # and so are those with this keenness
    unanswered_share: float = 0.15  # of the feed given: an appetite under this is none
    cut_off_sure: float = 0.35
    cut_off_share: float = 0.6  # later than this, a response that ends at once is taken for full fish
    poor_share: float = 0.55  # a smaller meal teaches nothing
    early_fades: int = 4  # so many such meals in a row, or as many as taught the profile, cast doubt on it
    least_first_share: float = 0.15  # of the ration, on a tank that has no profile
    filled_within: float = 1.5  # a meal that faded was within this factor of the appetite
    usual_rise: float = 0.15
    usual_fall: float = 0.03
    rounds_overruled: float = 0.025  # the chance that nothing ate; only evidence takes it under `no_appetite`

    # From here on, a tank that has no profile.
    # Tastes are offered until the fish are known to eat. They are shares of the ration.
    tastes: tuple[float, ...] = (0.017, 0.018, 0.023, 0.035, 0.045)
    threshold_taste: float = 0.031  # a sensor that reads 0 on quiet water can miss the response to the first

    # A round offers `offer_fraction` of what the fish still want with the probability `offer_quantile`.
    offer_fraction: float = 0.3
    offer_quantile: float = 0.9
    # The largest round is a share of the usual meal. Fish that fill up without warning leave the last round, so
    # rounds are large while that is unlikely and small later. In noisy water every round must be heard.
    largest_early: float = 0.085
    largest_late: float = 0.03
    largest_in_noise: float = 0.048
    largest_per_noise: float = 0.2  # it grows by this share for each unit of noise ratio
    early_share: float = 0.47  # of the usual meal
    early_response: float = 0.8
    clear_noise_ratio: float = 0.3
    offer_growth: float = 0.65  # a round is at most this share of what has been given
    least_usual: float = 0.5  # of the ration, so that a run of poor meals cannot slow the pace further
    smallest_offer: float = 0.01  # of what has been given
    audible_offer: float = 0.019  # of the usual meal, for each unit of noise ratio
    offer_shrink: float = 0.45  # of the last round: a sudden small round would say too little
    threshold_offer: float = 0.025  # of the usual meal, for a sensor that reads 0 on quiet water
    hurry_after_s: float = 270.0  # of listening; from then on the smallest round grows

    # The meal ends when the fish probably want less than `stop_fraction` more than they have been given.
    stop_fraction: float = 0.062
    lean_margin: float = 0.08  # less for growth, more for thrift
    noise_margin: float = 0.11  # more for each unit of noise ratio
    relay_margin: float = 0.035  # more, besides its shortest pulse, for an on/off feeder, which cannot taper
    disturbed_noise_ratio: float = 1.5
    disturbed_rise: float = 3.0  # of the baseline, since the meal began
    keen_margin: float = 1.15  # fish that probably want this many times what they were given are keen

    # Listening to a round.
    baseline_intervals: int = 30  # heard before the first offer
    lags_s: tuple[float, ...] = (0.7, 1.0, 1.3, 1.8, 2.5, 3.5, 4.8, 6.7)  # from feed to activity
    first_lag_s: float = 2.5
    lag_fit_share: float = 0.3  # of the ration; after that, a longer lag is a sign of filling up
    lag_offset_s: float = 1.6  # the response is fitted at a longer lag than the best, to count slow eaters
    lag_factor: float = 0.9
    listen_s: float = 5.5
    listen_per_lag: float = 1.3
    listen_per_noise_s: float = 4.7
    taste_listen_s: float = 12.0
    longest_listen_s: float = 17.0
    cleared_share: float = 0.1  # the feed has cleared once the level is down to this share of its peak
    lead_s: float = 2.0  # the end of one round is the baseline of the next
    lead_per_noise_s: float = 3.3
    short_round_intervals: int = 6
    splash_response: float = 0.5  # under this relative response, a short round's splash is left out
    splash_intervals: int = 1  # pellets go on landing for this long after the feeder stops
    knock_ratio: float = 1.5  # an interval counts as at most this many times the level around it
    hidden_response: float = 0.18  # of a keen response to a typical offer: what a sensor's threshold may hide
    stderr_factor: float = 1.7  # neighbouring intervals are not independent
    noise_ratio_scale: float = 3.0  # at a noise ratio of 1, the noise is a third of a keen response
    most_noise_ratio: float = 3.0
    noise_smoothing: float = 0.4

    # The test that anything is eating. Responses are in baselines.
    hungry_ration_s: float = 40.0  # hungry fish can keep up with a ration given in this time
    detector_lags_s: tuple[float, ...] = (2.0, 5.0)  # for quick fish and slow ones
    sure_response: float = 1.75  # a response that is `sure_z` standard errors over this settles it at once
    sure_z: float = 3.0
    faintest_response: float = 1.4  # a response that is clearly under this is not from fish...
    masked_response: float = 0.5  # ...unless it is over this and too late for ripples: fish in rough water
    masked_z: float = 2.0
    ripple_lag_s: float = 2.4
    likely_response: float = 0.9  # enough after the last taste
    likely_z: float = 3.5
    least_stderr: float = 0.05
    fallen_share: float = 0.6  # a level that stays over this share of its peak may be rain
    longest_gap_s: float = 2.0  # a round with more than this missing proves nothing

    # The grid posterior over appetite.
    appetite_range: tuple[float, ...] = (0.04, 1.9)  # shares of the ration
    appetite_steps: int = 144
    likely_appetite: tuple[float, ...] = (0.7, 1.0)  # those outside start out less likely
    prior_power: float = 1.5
    # The share of the appetite over which the response fades, with a bend: under 1 it ends in a drop.
    fade_widths: tuple[float, ...] = (0.08, 0.25, 0.25, 0.75, 0.75, 2.3, 2.3)
    fade_bends: tuple[float, ...] = (0.9, 0.9, 1.3, 0.9, 1.3, 0.9, 1.3)
    splashes: tuple[float, ...] = (0.01, 0.08)  # the share of the response that is only pellets landing
    crowdings: tuple[float, ...] = (0.0, 0.3, 0.6)  # the power by which a larger offer gets less per gram
    typical_offer: float = 0.03  # of the ration
    response_scatter: float = 0.11  # from round to round
    gain_drift: float = 0.05  # of the keen response, from round to round
    forgetting: float = 0.98  # how much of its weight the evidence keeps each round
    student_dof: float = 5.0  # heavy tails, so that one odd round does not settle the matter

    # The two-declining-cycles rule.
    decline_noise: float = 1.25  # the standard error of a change in the mean, from the mean flicker
    over_baseline: float = 2.0  # for policy `two-declines`, a cycle over this many baselines is a response...
    over_first_interval: float = 1.5  # ...or this, where the water before the meal was not heard
    patient_cycles: int = 4


TUNING = Tuning()
