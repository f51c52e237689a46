"""The supported processors, and how a target id and a feature string refine them."""
from libc.stdio cimport snprintf
from libc.string cimport memset, strcspn, strlen, strncmp

from gcnback._core.support.errors cimport NOWHERE, invalid, unsupported

include "processors.pxi"

# Part of a longer string.
cdef struct Word:
    const char* text
    int size


cdef inline bint spells(Word word, const char* text) noexcept nogil:
    return strlen(text) == <size_t>word.size and strncmp(word.text, text, word.size) == 0


cdef inline void set_feature(Target* target, int feature, bint enable) noexcept nogil:
    target.features[feature >> 6] &= ~(1ULL << (feature & 63))
    target.features[feature >> 6] |= <uint64_t>enable << (feature & 63)


cdef void set_wave_size(Target* target, uint32_t size) noexcept nogil:
    if size > target.wave_size:
        target.vgpr_file //= 2
        target.vgpr_granule //= 2
    target.wave_size = size
    target.scratch_limit = target.wave_scratch_limit // size
    if size == 64:
        set_feature(target, Feature.DUAL_ISSUE, False)
        set_feature(target, Feature.USER_SGPR_PADDING, False)
    else:
        set_feature(target, Feature.PARTIAL_FORWARDING_HAZARD, False)
        set_feature(target, Feature.MASK_WRITE_HAZARD, False)


cdef void refuse(bint is_valid, const char* pattern, Word word, const char* name) noexcept nogil:
    cdef char message[1024]
    cdef int size = min(word.size, 60)
    while size < word.size and size and word.text[size] & 0xC0 == 0x80:
        size -= 1  # never cut a character in two
    snprintf(message, sizeof(message), pattern, size, word.text, name)
    if not is_valid:
        invalid(NOWHERE, message)
    unsupported(NOWHERE, message)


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


cdef void apply_id(Target* target, const char* rest) noexcept nogil:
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


cdef bint is_listed(Word word, const char* words) noexcept nogil:
    """A space follows each of the words."""
    cdef int size
    while (size := strcspn(words, " ")):
        if size == word.size and strncmp(words, word.text, size) == 0:
            return True
        words += size + 1
    return False


cdef bint ends_in(Word word, const char* suffix) noexcept nogil:
    cdef int size = strlen(suffix)
    return word.size > size and strncmp(word.text + word.size - size, suffix, size) == 0


cdef bint changes_nothing(Word word, bint enable) noexcept nogil:
    """Clang lists what the processor has, and turns off the modes that gcnback lacks. The rest pick
    among code that behaves alike. llvm/build/policy.table says the same of functions' features."""
    if is_listed(
        word, "promote-alloca load-store-opt enable-ds128 enable-flat-scratch "
        "flat-for-global si-scheduler unsafe-ds-offset-folding relaxed-buffer-oob-mode "
    ):
        return True
    if not enable:
        return is_listed(word, "tgsplit precise-memory dynamic-vgpr ")
    return ends_in(word, "-insts") or ends_in(word, "-inst") or is_listed(
        word, "dpp gws s-memrealtime permlane16-swap permlane32-swap atomic-fmin-fmax-global-f32 "
        "atomic-fmin-fmax-global-f64 unaligned-access-mode trap-handler "
    )


cdef void apply_feature(Target* target, Word word, uint32_t* wave_size) noexcept nogil:
    cdef bint enable = word.text[0] != c"-"
    if word.text[0] in b"+-":
        word = Word(word.text + 1, word.size - 1)
    if spells(word, "wavefrontsize64") or spells(word, "wavefrontsize32"):
        if has(target, Feature.TWO_WAVE_SIZES) or enable:
            wave_size[0] = 64 if spells(word, "wavefrontsize64") == enable else 32
    elif spells(word, "cumode"):
        set_feature(target, Feature.CU_MODE, enable and has(target, Feature.WORKGROUP_PROCESSORS))
    elif spells(word, "xnack") or spells(word, "sramecc"):
        if not apply_setting(target, word, enable) and enable:
            refuse(False, "feature '%.*s' does not exist on %s", word, target.name)
    elif spells(word, "DumpCode") or spells(word, "dumpcode"):
        target.dumps_code = enable
    elif spells(word, "real-true16"):  # The code behaves alike without it.
        if enable and has(target, Feature.TRUE16_ENCODING):
            set_feature(target, Feature.HIGH_HALF_OPERANDS, True)
    elif not changes_nothing(word, enable):
        refuse(True, "feature '%.*s' is not supported on %s", word, target.name)


cdef uint32_t find_processor(Word name) noexcept nogil:
    cdef uint32_t index = 0
    while processor_name(index) != NULL:
        if spells(name, processor_name(index)):
            return index
        index += 1
    refuse(True, "processor '%.*s' is not supported; choose from %s", name, processor_names())


cdef void find_target(Target* target, const char* name, const char* features) noexcept nogil:
    cdef Word word = Word(name, strcspn(name, ":"))
    memset(target, 0, sizeof(Target))
    describe(target, find_processor(word))
    target.requested_id, target.requested_features = name, features or <const char*>""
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
    set_wave_size(target, wave_size)
    set_feature(target, Feature.XNACK, target.xnack == Setting.ANY or target.xnack == Setting.ON)
