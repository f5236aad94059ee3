#include "core/embedded.h"
#include "setup/keys.h"
#include "setup/preset.h"
#include "setup/setup.h"
#include "support/support.h"

#include <string.h>

#define JOB                                                                                        \
    "\"model\": \"gpt-7b\", \"world_size\": 16, \"batch\": {\"global\": 16, \"seq_len\": 512}"

/* The resolved setup of a file's text, with `sets` ("a=1 b=2") laid over it. */
static cJSON *resolve(const char *text, const char *sets, GError **error)
{
    g_auto(GStrv) words = g_strsplit(sets, " ", -1);
    g_autoptr(Setup) setup = setup_load(test_file("job.json", text), words, SETUP_FOR_RUN, error);
    return setup != NULL ? setup_to_json(setup) : NULL;
}

static cJSON *resolved(const char *text, const char *sets)
{
    g_autoptr(GError) error = NULL;
    cJSON *json = resolve(text, sets, &error);
    g_assert_no_error(error);
    return json;
}

static void test_spellings(void)
{
    g_autoptr(cJSON) nested = resolved("{" JOB ", \"parallel\": {\"tp\": 4}}", "");
    g_autoptr(cJSON) dotted = resolved("{" JOB ", \"Parallel.TP\": \"4\", \"comment\": 1}", "");
    g_autoptr(cJSON) set =
        resolved("{" JOB ", \"parallel.tp\": 2}", "parallel.tp=4.0 model=GPT_7B");
    g_autoptr(cJSON) object = resolved("{" JOB "}", "parallel={\"tp\":4}");
    g_assert_cmpfloat(number_at(nested, "parallel.dp"), ==, 4);
    g_assert_true(cJSON_Compare(nested, dotted, true));
    g_assert_true(cJSON_Compare(nested, set, true));
    g_assert_true(cJSON_Compare(nested, object, true));
}

static void test_null_restores_defaults(void)
{
    g_autoptr(cJSON) plain = resolved("{" JOB "}", "");
    g_autoptr(cJSON) undone =
        resolved("{" JOB ", \"moe\": {\"experts\": 8, \"top_k\": 1}, \"seed\": 5, \"jobs\": "
                 "{\"b\": {" JOB "}}}",
                 "moe=null seed=null jobs.b=null");
    g_assert_true(cJSON_Compare(plain, undone, true));
}

static void test_priority_gets_a_class(void)
{
    g_autoptr(cJSON) setup = resolved("{" JOB "}", "overlap.priority=true");
    g_assert_cmpfloat(number_at(setup, "network.traffic_classes"), ==, 2);
}

static void test_refusals(void)
{
    static const char *const faults[][3] = {
        {"{" JOB ", \"paralel\": {\"tp\": 2}}", "",
         "job.json: unknown key \"paralel.tp\"; did you mean \"parallel.tp\"?"},
        {"{" JOB "}", "topology=hyperx",
         "--set: unknown key \"topology\"; did you mean \"network.topology\""},
        {"{" JOB "}", "network=hyperx", "network takes no value of its own"},
        {"{" JOB "}", "model=gpt7b", "did you mean \"gpt-7b\""},
        {"{" JOB "}", "parallel.tp", "write KEY=VALUE"},
        {"{" JOB "}", "parallel.tp=2 parallel.pp=3", "DP would be 2.667"},
        {"{" JOB ", \"batch.global\": 32}", "", "duplicate key \"batch.global\""},
        {"{" JOB ", \"format\": 2}", "", "this version of Weft reads format 1"},
        {"{" JOB ", \"axes\": {\"seed\": [1]}}", "", "for `weft sweep`"},
        {"[1]", "", "expected an object"},
        {"{}", "", "model is missing"},
        {"{}", "flows.pattern=shift", "are for `weft flows`"},
        {"{" JOB "}", "flows.pattern=shift bench.bytes=1", "are for `weft bench`"},
        {"{" JOB "}", "trace.file=step.trace", "both a model and trace.file"},
        {"{" JOB "}", "faults.slow_ranks=16", "rank 16 is to be slow, but world_size is 16"},
        {"{" JOB "}", "background=true", "the first job"},
        {"{" JOB "}", "jobs.b.network.rails=true", "jobs.b: network.rails is shared by all jobs"},
        {"{" JOB "}", "jobs.b=1", "jobs.b must hold keys"},
        {"{" JOB "}", "jobs.b.trace.file=x jobs.b.parallel.tp=2", "no effect on a trace"},
        {"{\"jobs\": [{\"name\": \"a\"}, {\"name\": \"A\"}]}", "", "two jobs are named"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(resolve(faults[i][0], faults[i][1], &error));
        assert_bad_input(&error, faults[i][2]);
    }
}

static void assert_resolves_to_itself(const cJSON *setup)
{
    g_autofree char *text = json_print(setup);
    g_autoptr(cJSON) again = resolved(text, "");
    g_autofree char *text_again = json_print(again);
    g_assert_cmpstr(text, ==, text_again);
}

/* Models have their own tests, as each needs its own layout. */
static void test_every_preset_resolves_to_itself(void)
{
    for (const PresetKind *kind = preset_kinds; strcmp(kind->key, "model") != 0; kind++) {
        g_auto(GStrv) names = preset_names(kind);
        for (char **name = names; *name != NULL; name++) {
            g_autofree char *set = g_strconcat(kind->key, "=", *name, NULL);
            g_autoptr(cJSON) setup = resolved("{" JOB "}", set);
            g_assert_cmpstr(json_text_at(setup, kind->key, NULL), ==, *name);
            assert_resolves_to_itself(setup);
        }
    }
}

static void test_presets_lie_under_keys(void)
{
    g_autoptr(cJSON) h100 =
        resolved("{\"node.memory_gb\": 94, " JOB ", \"node.gpu\": \"h100\"}", "");
    g_assert_cmpfloat(number_at(h100, "node.memory_gb"), ==, 94);
    g_autofree char *text = json_print(h100);
    g_autoptr(cJSON) a100 = resolved(text, "node.gpu=a100");
    g_assert_cmpfloat(number_at(a100, "node.tflops"), ==, 312);
}

static void assert_note(const char *text, const char *set, const char *part)
{
    g_auto(GStrv) sets = g_strsplit(set, " ", -1);
    g_autoptr(Setup) setup = setup_load(test_file("job.json", text), sets, SETUP_FOR_RUN, NULL);
    g_ptr_array_add(setup->notes, NULL);
    g_autofree char *notes = g_strjoinv("\n", (char **)setup->notes->pdata);
    assert_contains(notes, part);
}

static void test_a_preset_from_set_overrides_the_file(void)
{
    static const char file[] = "{" JOB ", \"network.link_gbps\": 400}";
    g_autoptr(cJSON) slow = resolved(file, "node.nic=connectx-5");
    g_autoptr(cJSON) own = resolved(file, "network.link_gbps=50 node.nic=connectx-5");
    g_assert_cmpfloat(number_at(slow, "network.link_gbps"), ==, 100);
    g_assert_cmpfloat(number_at(own, "network.link_gbps"), ==, 50);
    assert_note(file, "node.nic=connectx-5", "takes the place of the file's network.link_gbps");
    g_autofree char *dense = json_print(slow);
    g_autoptr(cJSON) experts = resolved(dense, "model=mixtral-8x7b");
    g_assert_cmpfloat(number_at(experts, "moe.experts"), ==, 8);
    g_assert_cmpfloat(number_at(experts, "moe.ffn"), ==, 14336);
    assert_note(dense, "stack=unfused", "is a resolved setup");
}

static void test_idle_keys_are_noted(void)
{
    assert_note("{" JOB "}", "trace.compute_scale=2", "no effect without a trace");
    assert_note("{" JOB "}", "faults.slow_rank_factor=2", "no effect without faults.slow_ranks");
    assert_note("{" JOB "}", "network.slowed.rate=0.1", "no link is slowed");
    assert_note("{" JOB "}", "fidelity=analytic network.oversubscription=2", "never blocks");
    assert_note("{" JOB "}", "fidelity=analytic network.sites.count=2",
                "between sites cost nothing");
    assert_note("{" JOB "}", "software=pytorch-fsdp", "set framework=fsdp");
    assert_note("{" JOB "}", "network.preset=roce network.swift.beta=0.5",
                "network.swift.beta has no effect, as network.congestion is dcqcn");
    assert_note("{" JOB "}", "network.swift.beta=0.5 network.hpcc.max_stage=1",
                "network.swift.beta, network.hpcc.max_stage have no effect");
    assert_note("{" JOB "}", "network.spray_paths=8",
                "network.spray_paths has no effect, as network.routing is adaptive");
    g_autoptr(Setup) plain = setup_load(test_path("job.json"),
                                        (char *[]){"fidelity=analytic", NULL}, SETUP_FOR_RUN, NULL);
    g_assert_cmpuint(plain->notes->len, ==, 0);
}

/* A result's setup spells out its presets' keys, which must go when the preset does. */
static void test_presets_do_not_leak_through_a_result(void)
{
    static const char *const cases[][2] = {
        {"model=mixtral-8x7b", "model=llama-8b"},
        {"model=tests/fuzz/seeds/huggingface/latent_moe.json", "model=gpt-7b"},
        {"framework=horovod-mpi", "framework=fsdp"},
        {"framework=ddp", "framework=null"},
        {"network.preset=roce", "network.preset=infiniband-ndr"},
        {"node.gpu=a100", "node.gpu=h200"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *file = test_file("first.json", "{" JOB ", \"fidelity\": \"analytic\"}");
        cJSON_Delete(
            weft_json("run %s --set %s -o %s", file, cases[i][0], test_path("result.json")));
        g_autoptr(cJSON) again =
            weft_json("run %s --set %s", test_path("result.json"), cases[i][1]);
        g_autoptr(cJSON) direct = weft_json("run %s --set %s", file, cases[i][1]);
        g_autofree char *found = json_print_compact(json_at(again, "setup"));
        g_autofree char *wanted = json_print_compact(json_at(direct, "setup"));
        g_assert_cmpstr(found, ==, wanted);
    }
}

static void test_a_saved_trace_keeps_its_traffic_classes(void)
{
    const char *file =
        test_file("job.json", "{" JOB ", \"parallel.tp\": 2, \"overlap.priority\": true}");
    cJSON_Delete(weft_json("trace %s -o %s", file, test_path("saved.trace")));
    g_autoptr(cJSON) result =
        weft_json("run --trace %s --set fidelity=analytic", test_path("saved.trace"));
    g_assert_cmpfloat(number_at(result, "setup.network.traffic_classes"), ==, 2);
}

static void test_own_presets(void)
{
    test_file("parts/gpu.json", "{\"node\": {\"tflops\": 123}}");
    test_file("parts/model.json", embedded_text("presets/models/gpt-13b.json"));
    g_autoptr(cJSON) setup =
        resolved("{\"node.gpu\": \"parts/gpu.json\", \"model\": \"parts/model.json\"}",
                 "world_size=8 batch.global=8 batch.seq_len=512");
    g_assert_cmpfloat(number_at(setup, "node.tflops"), ==, 123);
    g_assert_cmpfloat(number_at(setup, "model.hidden"), ==, 5120);
    assert_resolves_to_itself(setup);
    g_autoptr(GError) error = NULL;
    test_file("parts/gpu.json", "{\"node.nic\": \"connectx-7\"}");
    g_assert_null(resolve("{" JOB ", \"node.gpu\": \"parts/gpu.json\"}", "", &error));
    assert_bad_input(&error, "a preset cannot choose another");
}

static void test_jobs_as_list_or_object(void)
{
    g_autoptr(cJSON) list = resolved("{\"jobs\": [{\"name\": \"a\", " JOB "}, {" JOB "}]}", "");
    g_autoptr(cJSON) object = resolved("{\"jobs\": {\"a\": {" JOB "}, \"job2\": {" JOB "}}}", "");
    g_assert_true(cJSON_Compare(list, object, true));
    g_assert_cmpfloat(number_at(list, "network.hosts"), ==, 32);
    assert_resolves_to_itself(list);
}

static void test_keys_are_distinct_and_explained(void)
{
    for (const KeyGroup *group = key_groups; group->table != NULL; group++) {
        for (ParamWalk at = {group->table}; param_next(&at);) {
            const Param *param = at.param;
            const KeyGroup *found = NULL;
            g_assert_true(keys_find(param->key, &found) == param);
            g_assert_true(g_str_has_suffix(param->help, "."));
            g_assert_null(strchr(param->help, '|')); /* it would split a row of the manual */
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/setup/spellings", test_spellings);
    g_test_add_func("/setup/null-restores-defaults", test_null_restores_defaults);
    g_test_add_func("/setup/priority-gets-a-class", test_priority_gets_a_class);
    g_test_add_func("/setup/refusals", test_refusals);
    g_test_add_func("/setup/every-preset-resolves-to-itself", test_every_preset_resolves_to_itself);
    g_test_add_func("/setup/presets-lie-under-keys", test_presets_lie_under_keys);
    g_test_add_func("/setup/a-preset-from-set-overrides-the-file",
                    test_a_preset_from_set_overrides_the_file);
    g_test_add_func("/setup/idle-keys-are-noted", test_idle_keys_are_noted);
    g_test_add_func("/setup/own-presets", test_own_presets);
    g_test_add_func("/setup/jobs-as-list-or-object", test_jobs_as_list_or_object);
    g_test_add_func("/setup/keys-are-distinct-and-explained", test_keys_are_distinct_and_explained);
    g_test_add_func("/setup/presets-do-not-leak", test_presets_do_not_leak_through_a_result);
    g_test_add_func("/setup/trace-keeps-classes", test_a_saved_trace_keeps_its_traffic_classes);
    return g_test_run();
}
