#include "model/pending_request.h"

void pending_request_record_failure(PendingRequest *request, const char *error, Time now)
{
    request->request_id = 0;
    backoff_record_failure(&request->backoff, now);
    g_auto(Atom) new_error = atom_new(error);
    if (new_error)
        atom_assign(&request->last_error, new_error);
}

void pending_request_clear_failure(PendingRequest *request)
{
    request->backoff = (Backoff){0};
    atom_assign(&request->last_error, NULL);
}

void pending_request_reset(PendingRequest *request)
{
    pending_request_clear_failure(request);
    request->request_id = 0;
}
