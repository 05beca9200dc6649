/* A landed table has stopped receiving rows. */
#include <math.h>

#include "agents/dw-incidents/causes/causes.h"

enum { LEAST_ROWS_MISSED = 10 };

/* The run of empty slots that touches `when` and should have held the most rows. */
static window longest_silence(const profile *p, window when, double *missed)
{
    window worst = { 0 };
    for (size_t i = 0, start = 0; i <= p->slots; i++) {
        if (i < p->slots && p->rows[i] == 0)
            continue;
        window run = { p->origin + (int64_t)start * p->slot, p->origin + (int64_t)i * p->slot };
        double due = start && start < i && windows_overlap(run, when) ? profile_usual(p, p->rows, run) : 0;
        if (due > *missed) {
            *missed = due;
            worst = run;
        }
        start = i + 1;
    }
    return worst;
}

static bool examine(const suspect *s, dw_error *err)
{
    if (symptom_lean(s->trail->symptom) > 0 || !trail_is_driven_by(s->trail, s->asset) || is_accounted_for(s, NULL))
        return true;
    const profile *p = trail_profile(s->trail, s->asset, err);
    if (!p)
        return false;
    window when = trail_window(s->trail);
    double missed = 0, usual = profile_usual(p, p->rows, when);
    window silence = longest_silence(p, when, &missed);
    if (missed < LEAST_ROWS_MISSED) {
        profile_testify(p, s->trail->ruled_out, NULL, when, "Not stale");
        return true;
    }
    int64_t period = profile_period(p, silence);
    bool goes_on = silence.to + p->slot > s->q->at;
    json_t *finding = suspect_finding(s, &source_stale, NULL, silence);
    profile_testify(p, finding_evidence(finding), NULL, silence, "Now");
    profile_testify(p, finding_evidence(finding), NULL, (window){ silence.from - period, silence.to - period },
                    "Before");
    json_object_set_new(finding_facts(finding), "share", dw_json_number(fmin(missed / usual, 1)));
    finding_tell(finding,
                 goes_on ? dw_json_format("%s has had no rows since %s", s->name, dw_time_text(silence.from).text)
                         : dw_json_format("%s has a gap %s", s->name, window_text(s->q, silence)),
                 dw_json_format("%s has no rows %s, where about %s usually come. %s", s->name,
                                window_text(s->q, silence), dw_figure(round(missed)).text,
                                goes_on ? "Its feed has stopped, and the models are right about what they were given."
                                        : "Its feed has since resumed, without filling the gap."));
    return accuse(s, finding, err);
}

const cause source_stale = {
    .kind = "source_stale",
    .type = "source_delay",
    .effect = REMOVES_ROWS,
    .examine = examine,
    .advice = "Please check the connector and its producer, and send the rows that were missed.",
    .next = "Check the feed. Once the rows have landed, run dbt.",
};
