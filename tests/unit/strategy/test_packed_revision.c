#include "model/json_fields.h"
#include "model/packed_template.h"
#include "strategy/pod/host_ports.h"
#include "strategy/storage/object_reader.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

Test(packed_revision, has_the_same_hash_and_host_ports_and_stays_packed)
{
    json_auto_t *ers = test_parse_json(
        "{'metadata':{'name':'a','uid':'a'},'spec':{'templateGeneration':'1','template':{'spec':{'hostNetwork':true,"
        "'priorityClassName':'high','unknown':1,'containers':[{'name':'main','ports':[{'containerPort':80}]}]}}}}");
    json_auto_t *packed_ers = json_deep_copy(ers);
    spec_pack_template(field_get(packed_ers, "spec"));
    Revision *parsed = object_reader_create_revision(ers);
    Revision *packed = object_reader_create_revision(packed_ers);
    cr_expect_not_null(packed->placement);
    cr_expect(revision_has_template(packed, &parsed->computed_hash));
    cr_expect(host_ports_conflict(packed->host_ports, field_get(parsed->spec, "template")));
    cr_expect(json_is_string(field_get(packed->spec, "template")));
    revision_free(parsed);
    revision_free(packed);
}
