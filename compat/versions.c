/* From NVIDIA's CUDA release notes, compatibility guides and cupti_version.h. */
#include "compat/versions.h"

#include "base/memory.h"
#include "base/text.h"

const char *driver_paired_with(int cuda)
{
    static const struct {
        int cuda;
        const char *driver;
    } pairs[] = {
        {11000, "450.51.05"}, {11010, "455.23"},    {11020, "460.27.03"}, {11030, "465.19.01"},
        {11040, "470.42.01"}, {11050, "495.29.05"}, {11060, "510.39.01"}, {11070, "515.43.04"},
        {11080, "520.61.05"}, {12000, "525.60.13"}, {12010, "530.30.02"}, {12020, "535.54.03"},
        {12030, "545.23.06"}, {12040, "550.54.14"}, {12050, "555.42.02"}, {12060, "560.28.03"},
        {12080, "570.26"},    {12090, "575.51.03"}, {13000, "580.65.06"}, {13010, "590.44.01"},
        {13020, "595.45.04"}, {13030, "610.43.02"},
    };
    for (size_t i = 0; i < LENGTH(pairs); i++)
        if (pairs[i].cuda == cuda)
            return pairs[i].driver;
    return NULL;
}

const char *driver_floor_for(int cuda)
{
    static const char *const floors[] = {"450.80.02", "525.60.13", "580"};
    size_t index = cuda / 1000 - 11;
    return index < LENGTH(floors) ? floors[index] : NULL;
}

int first_cuda_for(int architecture)
{
    static const struct {
        int architecture, cuda;
    } firsts[] = {
        {50, 6050},   {52, 6050},   {60, 8000},   {61, 8000},   {70, 9000},   {75, 10000},
        {80, 11000},  {86, 11010},  {87, 11040},  {89, 11080},  {90, 11080},  {100, 12080},
        {101, 12080}, {103, 12090}, {110, 13000}, {120, 12080}, {121, 12090},
    };
    for (size_t i = 0; i < LENGTH(firsts); i++)
        if (firsts[i].architecture == architecture)
            return firsts[i].cuda;
    return 0;
}

struct cupti_release cupti_release_of(int64_t api_version)
{
    enum {
        FIRST_LISTED = 12,
        FIRST_SPELT_OUT = 130000
    };
    static const struct cupti_release releases[] = {
        {10000, 10020}, {11000, 11000}, {11010, 11010}, {11020, 11040}, {11050, 11050}, {11060, 11070},
        {11080, 11080}, {12000, 12010}, {12020, 12020}, {12030, 12030}, {12040, 12040}, {12050, 12050},
        {12060, 12060}, {12070, 12070}, {12080, 12080}, {12090, 12090},
    };
    if (api_version >= FIRST_SPELT_OUT) {
        int cuda = api_version / 10000 * 1000 + api_version / 100 % 100 * 10;
        return (struct cupti_release){cuda, cuda};
    }
    size_t index = api_version > FIRST_LISTED ? api_version - FIRST_LISTED : 0;
    return releases[index < LENGTH(releases) ? index : LENGTH(releases) - 1];
}

char *cupti_release_name(struct cupti_release release)
{
    if (release.oldest == release.newest)
        return text_format("%d.%d", CUDA_PARTS(release.oldest));
    return text_format("%d.%d-%d.%d", CUDA_PARTS(release.oldest), CUDA_PARTS(release.newest));
}
