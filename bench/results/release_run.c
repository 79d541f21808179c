/* Implements the queries on a run of LLVM releases. */
#include "results/release_run.h"

bool compares_releases(const struct results *results) {
    bool has_several_engines = false;
    FOR_EACH (row, results->measurements) {
        if (!row->is_release)
            return false;
        if (!strings_equal(row->key.engine, results->measurements.items->key.engine))
            has_several_engines = true;
    }
    return has_several_engines;
}

enum phase get_primary_phase(const struct results *results) {
    FOR_EACH (row, results->measurements)
        if (row->key.phase == PHASE_WARM)
            return PHASE_WARM;
    return PHASE_COLD;
}
