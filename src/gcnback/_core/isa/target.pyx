"""The supported processors, and how a target id and a feature string refine them."""
from libc.stdio cimport snprintf
from libc.string cimport memset, strcspn, strlen, strncmp

from gcnback._core.support.errors cimport NOWHERE, invalid, unsupported

# Part of a longer string.
cdef struct Word:
    const char* text
    int size


cdef inline bint spells(Word word, const char* text) noexcept nogil:
    return strlen(text) == <size_t>word.size and strncmp(word.text, text, word.size) == 0


cdef inline void add(Target* target, Feature feature) noexcept nogil:
    target.features |= 1ULL << feature


cdef void describe_gfx942(Target* target) noexcept nogil:
    target.name = "gfx942"
    target.family = Family.GFX942
    target.elf_machine = 0x4C
    target.xnack = target.sramecc = Setting.ANY
    target.wave_size = 64
    target.constant_bus_limit = 1
    target.sgpr_limit = 102
    target.vgpr_file = 512
    target.vgpr_granule = 8
    target.max_waves = 8
    add(target, Feature.ALIGNED_VGPR_TUPLES)
    add(target, Feature.PACKED_WORKITEM_IDS)
    add(target, Feature.ARCHITECTED_SCRATCH)
    add(target, Feature.ACCUMULATION_REGISTERS)
    add(target, Feature.SGPRS_LIMIT_WAVES)
    add(target, Feature.WAIT_STATE_HAZARDS)


cdef void describe_gfx1100(Target* target) noexcept nogil:
    target.name = "gfx1100"
    target.family = Family.GFX11
    target.elf_machine = 0x41
    target.wave_size = 32
    target.constant_bus_limit = 2
    target.sgpr_limit = 106
    target.vgpr_file = 1536
    target.vgpr_granule = 24
    target.max_waves = 16
    add(target, Feature.VOP3_LITERAL)
    add(target, Feature.PACKED_WORKITEM_IDS)
    add(target, Feature.ARCHITECTED_SCRATCH)
    add(target, Feature.TRUE16_ENCODING)
    add(target, Feature.DUAL_ISSUE)
    add(target, Feature.STORE_COUNTER)
    add(target, Feature.SOFTWARE_DELAYS)
    add(target, Feature.USER_SGPR_PADDING)
    add(target, Feature.WORKGROUP_PROCESSORS)
    add(target, Feature.TRANS_USE_HAZARD)
    add(target, Feature.CMPX_PERMLANE_HAZARD)


cdef void widen_waves(Target* target) noexcept nogil:
    """Puts an RDNA processor in wave64."""
    target.wave_size = 64
    target.vgpr_file //= 2
    target.vgpr_granule //= 2
    target.features &= ~(1ULL << Feature.DUAL_ISSUE | 1ULL << Feature.USER_SGPR_PADDING)
    if target.family == Family.GFX11:
        add(target, Feature.PARTIAL_FORWARDING_HAZARD)
        add(target, Feature.MASK_WRITE_HAZARD)


cdef int refuse(bint is_valid, const char* pattern, Word word, const char* name) except -1 nogil:
    cdef char message[200]
    cdef int size = min(word.size, 60)
    while size < word.size and size and word.text[size] & 0xC0 == 0x80:
        size -= 1  # never cut a character in two
    snprintf(message, sizeof(message), pattern, size, word.text, name)
    return unsupported(NOWHERE, message) if is_valid else invalid(NOWHERE, message)


cdef bint apply_setting(Target* target, Word word, bint enable) noexcept nogil:
    cdef Setting* setting = NULL
    if spells(word, "xnack"):
        setting = &target.xnack
    elif spells(word, "sramecc"):
        setting = &target.sramecc
    if setting == NULL or setting[0] == Setting.UNAVAILABLE:
        return False
    setting[0] = Setting.ON if enable else Setting.OFF
    return True


cdef int apply_id(Target* target, const char* rest) except -1 nogil:
    """Reads what follows the name in a target id, such as `:sramecc+:xnack-`."""
    cdef Word word
    cdef char sign
    while rest[0]:
        word = Word(rest + 1, strcspn(rest + 1, ":"))
        rest = word.text + word.size
        sign = rest[-1]
        if sign not in b"+-" or not apply_setting(
            target, Word(word.text, word.size - 1), sign == c"+"
        ):
            refuse(False, "'%.*s' is not a target id feature of %s", word, target.name)
    return 0


cdef int apply_feature(Target* target, Word word, uint32_t* wave_size) except -1 nogil:
    cdef bint enable = word.text[0] != c"-"
    cdef bint is_rdna = has(target, Feature.WORKGROUP_PROCESSORS)
    if word.text[0] in b"+-":
        word = Word(word.text + 1, word.size - 1)
    if spells(word, "wavefrontsize64") or spells(word, "wavefrontsize32"):
        if is_rdna or enable:
            wave_size[0] = 64 if spells(word, "wavefrontsize64") == enable else 32
    elif spells(word, "cumode"):
        target.features &= ~(1ULL << Feature.CU_MODE)
        target.features |= <uint64_t>(enable and is_rdna) << Feature.CU_MODE
    elif spells(word, "xnack") or spells(word, "sramecc"):
        if not apply_setting(target, word, enable) and enable:
            refuse(False, "feature '%.*s' does not exist on %s", word, target.name)
    elif not spells(word, "real-true16"):  # it picks among encodings that behave alike
        refuse(True, "feature '%.*s' is not supported on %s", word, target.name)
    return 0


cdef int find_target(Target* target, const char* name, const char* features) except -1 nogil:
    cdef Word word = Word(name, strcspn(name, ":"))
    memset(target, 0, sizeof(Target))
    if spells(word, "gfx942"):
        describe_gfx942(target)
    elif spells(word, "gfx1100"):
        describe_gfx1100(target)
    else:
        refuse(True, "processor '%.*s' is not supported; choose from %s", word, "gfx942, gfx1100")
    apply_id(target, name + word.size)

    cdef uint32_t wave_size = target.wave_size
    while features != NULL and features[0]:
        word = Word(features, strcspn(features, ", "))
        features += word.size + (features[word.size] != 0)
        if word.size:
            apply_feature(target, word, &wave_size)
    if wave_size < target.wave_size:
        word = Word("wavefrontsize32", 15)
        refuse(False, "feature '%.*s' does not exist on %s", word, target.name)
    if wave_size > target.wave_size:
        widen_waves(target)

    if target.xnack == Setting.ANY or target.xnack == Setting.ON:
        add(target, Feature.XNACK)
    target.global_offset_bits = 13
    target.lds_limit = 64 << 10
    # The size of a wave's scratch is a 13-bit count of KiB, from gfx11 a 15-bit one of 256 bytes.
    wave_limit = 32767 * 256 if target.family >= Family.GFX11 else 8191 * 1024
    target.scratch_limit = wave_limit // target.wave_size
    return 0
