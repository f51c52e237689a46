from libc.stdint cimport uint32_t
from libc.string cimport memset

from gcnback._core.dag.builder cimport concat, constant, convert, extract, resize, undef
from gcnback._core.dag.node cimport Node, Op, Ordering, is_const
from gcnback._core.dag.resources cimport (
    ANY_CHANNELS, DERIVATIVES, DESCRIPTOR, FIRST_ADDRESS, IMAGE_DATA, MOST_IMAGE_OPERANDS, SAMPLER,
    pin_request,
)
from gcnback._core.llvm.build.body.scalars cimport scatter
from gcnback._core.llvm.build.state cimport Builder, Call, Type, Value, is_scalar
from gcnback._core.llvm.intrinsics.amdgcn.resource_operands cimport (
    Decoder, begin_decoding, choose_opcode, end_name, joined, lacking, loaded_type,
    require_half_texels, take_choice, take_constant, take_policy, take_value, take_word, unknown,
    wrong_operand, wrong_result,
)
from gcnback._core.llvm.intrinsics.signatures cimport total_bits
from gcnback._core.support.arena cimport Text
from gcnback._core.support.bits cimport count_ones
from gcnback._core.support.errors cimport invalid, unsupported
from gcnback._core.target.isa.inst cimport A16, D16, LWE, TFE, UNNORMALIZED, Dim
from gcnback._core.target.processor cimport Feature, has

cdef enum Action:
    SAMPLE, GATHER, GET_LOD, LOAD, LOAD_OF_SAMPLES, LOAD_SAMPLES, GET_SIZE, STORE, UPDATE

# How a sample finds its level of detail.
cdef enum Level:
    IMPLICIT = -1
    BIASED, STATED, ZERO, GRADIENTS, COARSE_GRADIENTS

cdef enum:
    EXCHANGE_IF = 0  # among the updates

cdef extern from * nogil:
    """
    static const char ACTIONS[] =
        "sample gather4 getlod load msaa.load.x msaa.load getresinfo store atomic ";
    static const char DIMS[] = "1d 2d 3d cube 1darray 2darray 2dmsaa 2darraymsaa ";
    static const char UPDATES[] =
        "cmpswap swap add.flt min.flt max.flt add sub smin umin smax umax and or xor inc dec "
        "fmin fmax pk.add.f16 pk.add.bf16 ";
    static const char *const ACTION_MNEMONICS[] = {
        "sample", "gather4", "get_lod", "load", "multisample_load", "msaa_load", "get_resinfo",
        "store", "atomic"};
    static const char *const LEVEL_MNEMONICS[] = {"_b", "_l", "_lz", "_d", "_cd"};
    static const char *const UPDATE_MNEMONICS[] = {
        "cmpswap", "swap", "add_flt", "fmin", "fmax", "add", "sub", "smin", "umin", "smax", "umax",
        "and", "or", "xor", "inc", "dec", "fmin", "fmax", "pk_add_f16", "pk_add_bf16"};
    // For each of DIMS.
    static const unsigned COORDINATES[] = {1, 2, 3, 3, 2, 3, 3, 4};
    static const unsigned AXES[] = {1, 2, 3, 2, 1, 2, 2, 2};
    """
    const char* ACTIONS
    const char* DIMS
    const char* UPDATES
    const char* ACTION_MNEMONICS[]
    const char* LEVEL_MNEMONICS[]
    const char* UPDATE_MNEMONICS[]
    const unsigned COORDINATES[]
    const unsigned AXES[]

cdef struct Image:
    Decoder d
    int action
    int level
    int update
    bint compares
    bint clamps
    bint has_offset
    bint has_mip
    bint returns_nothing
    bint has_half_gradients
    Node* args[MOST_IMAGE_OPERANDS]
    uint32_t arity


cdef inline bint has_sampler(const Image* image) noexcept nogil:
    return image.action <= GET_LOD


cdef void image_access(Builder* b, int detail, Call* call, Node** out) noexcept nogil:
    cdef Image image
    cdef const Type* data = NULL
    memset(&image, 0, sizeof(Image))
    image.d, image.arity = begin_decoding(b, call), FIRST_ADDRESS
    image.args[<int>SAMPLER] = image.args[<int>IMAGE_DATA] = constant(b.dag, 32, 0)
    read_name(&image)
    if image.action >= STORE:
        data = take_data(&image)
    if image.action != UPDATE:
        image.d.request.channels = take_constant(&image.d, 32).imm & 15
    take_address(&image)
    take_descriptors(&image)
    take_status_controls(&image)
    take_policy(&image.d)
    choose_image_opcode(&image)
    if image.action == STORE:
        emit_store(&image, data)
    elif image.action == UPDATE:
        emit_update(&image, data, out)
    else:
        emit_load(&image, out)


# The name

cdef void read_name(Image* image) noexcept nogil:
    d = &image.d
    take_word(d, "image")
    image.action, image.level = take_choice(d, ACTIONS), IMPLICIT
    if image.action == SAMPLE or image.action == GATHER:
        image.compares = take_word(d, "c")
        image.level = take_choice(d, "b l lz d cd ")
        image.clamps = take_word(d, "cl")
        image.has_offset = take_word(d, "o")
    elif image.action == LOAD or image.action == STORE:
        image.has_mip = take_word(d, "mip")
    elif image.action == UPDATE:
        image.update = take_choice(d, UPDATES)
    cdef int dim = take_choice(d, DIMS)
    if image.action < 0 or image.update < 0 or dim < 0 or not exists_in(image, dim):
        unknown(d)
    d.request.dim = dim
    image.returns_nothing = image.action == SAMPLE and take_word(d, "nortn")
    if has_sampler(image) and image.level <= BIASED:
        d.request.traits |= DERIVATIVES
    end_name(d)


cdef bint exists_in(const Image* image, int dim) noexcept nogil:
    if image.action == GATHER:
        return dim in (Dim.DIM_2D, Dim.DIM_CUBE, Dim.DIM_2D_ARRAY)
    if dim >= Dim.DIM_2D_MSAA:
        return not has_sampler(image) and not image.has_mip
    return image.action not in (LOAD_OF_SAMPLES, LOAD_SAMPLES)


cdef void choose_image_opcode(Image* image) noexcept nogil:
    d, arena, target = &image.d, image.d.b.arena, image.d.b.dag.target
    cdef Text* name = arena.make[Text]()
    name.put(arena, "image_")
    name.put(arena, ACTION_MNEMONICS[image.action])
    if image.action == UPDATE:
        name.format(arena, "_%s", UPDATE_MNEMONICS[image.update])
    put_if(image, name, image.has_mip, "_mip")
    put_if(image, name, image.compares, "_c")
    put_if(image, name, image.level != IMPLICIT, LEVEL_MNEMONICS[max(image.level, 0)])
    put_if(image, name, image.clamps, "_cl")
    put_if(image, name, image.has_offset, "_o")
    if has(target, Feature.G16_OPCODES):
        put_if(image, name, image.has_half_gradients, "_g16")
    elif image.level >= GRADIENTS and image.has_half_gradients != (d.request.flags & A16 != 0):
        lacking(d)  # one bit gives the width of both
    name.resize(arena, name.size + 1)
    choose_opcode(d, name.items)


cdef inline void put_if(Image* image, Text* name, bint is_wanted, const char* text) noexcept nogil:
    if is_wanted:
        name.put(image.d.b.arena, text)


# The operands

cdef const Type* take_data(Image* image) noexcept nogil:
    d = &image.d
    data = take_value(d)
    cdef uint32_t bits = total_bits(data.type)
    if not (holds_channels(data.type) if image.action == STORE else bits == 32 or bits == 64):
        wrong_operand(d)
    value = joined(d.b, data)
    if image.action == UPDATE and image.update == EXCHANGE_IF:
        expected = take_value(d)
        if expected.type != data.type:
            wrong_operand(d)
        value = concat(d.b.dag, value, joined(d.b, expected))
    image.args[<int>IMAGE_DATA] = value
    return data.type


cdef inline bint holds_channels(const Type* type) noexcept nogil:
    return type.scalar.bits == 16 or type.scalar.bits == 32


cdef Node* take_part(Image* image, uint32_t bits) noexcept nogil:
    """Takes a number of that width, or of either width for 0."""
    value = take_value(&image.d)
    if not is_scalar(value.type) or not holds_channels(value.type) or (
        bits and value.type.bits != bits
    ):
        wrong_operand(&image.d)
    return value.parts[0]


cdef void add_parts(Image* image, Node** parts, uint32_t count) noexcept nogil:
    """They start a dword, and halves go in pairs."""
    cdef uint32_t i = 0
    dag = image.d.b.dag
    while i < count:
        word = parts[i]
        if word.bits == 16 and i + 1 < count:
            word = concat(dag, word, parts[i + 1])
            i += 1
        image.args[image.arity] = convert(dag, Op.ANYEXT, 32, word)
        image.arity, i = image.arity + 1, i + 1


cdef uint32_t take_parts(Image* image, Node** parts, uint32_t count, uint32_t bits) noexcept nogil:
    """Gives the width that they all have."""
    cdef uint32_t i
    for i in range(count):
        parts[i] = take_part(image, bits)
        bits = parts[i].bits
    return bits


cdef uint32_t take_group(Image* image, uint32_t count, uint32_t bits) noexcept nogil:
    cdef Node* parts[3]
    bits = take_parts(image, parts, count, bits)
    add_parts(image, parts, count)
    return bits


cdef void take_address(Image* image) noexcept nogil:
    cdef uint32_t dim = image.d.request.dim, bits = 0
    cdef uint32_t count = 1 if image.action == GET_SIZE else COORDINATES[dim]
    cdef Node* coordinates[5]
    if image.has_offset:
        take_group(image, 1, 32)
    if image.level == BIASED:
        bits = take_group(image, 1, 0)
    if image.compares:
        take_group(image, 1, 32)
    if image.level >= GRADIENTS:  # along the row of the screen, and then down the column
        image.has_half_gradients = take_group(
            image, AXES[dim], take_group(image, AXES[dim], 0)
        ) == 16
    count += image.level == STATED or image.clamps or image.has_mip
    if take_parts(image, coordinates, count, bits) == 16:
        if not has(image.d.b.dag.target, Feature.HALF_COORDINATES):
            lacking(&image.d)
        image.d.request.flags |= A16
    if is_const(coordinates[count - 1], 0) and not image.clamps:  # level 0 needs no register
        if image.has_mip:
            image.has_mip, count = False, count - 1
        elif image.level == STATED:
            image.level, count = ZERO, count - 1
    add_parts(image, coordinates, count)


cdef Node* take_descriptor(Image* image, bint may_be_long) noexcept nogil:
    cdef const Value* value = take_value(&image.d)
    if value.type.scalar != image.d.b.integers[32] or not (
        value.type.parts == 4 or may_be_long and value.type.parts == 8
    ):
        wrong_operand(&image.d)
    return joined(image.d.b, value)


cdef void take_descriptors(Image* image) noexcept nogil:
    d, dag = &image.d, image.d.b.dag
    # The zeros after a short descriptor mean what the r128 bit would, on every processor.
    image.args[<int>DESCRIPTOR] = convert(dag, Op.ZEXT, 256, take_descriptor(image, True))
    if has_sampler(image):
        image.args[<int>SAMPLER] = take_descriptor(image, False)
    if not has_sampler(image) or take_constant(d, 1).imm:
        d.request.flags |= UNNORMALIZED


cdef void take_status_controls(Image* image) noexcept nogil:
    d = &image.d
    cdef uint32_t controls = take_constant(d, 32).imm
    if controls > 3:
        invalid(d.b.dag.position, "the texfailctrl of an image intrinsic has two bits")
    if controls and (image.action >= STORE or image.returns_nothing):
        unsupported(d.b.dag.position, "only an image load, sample or query can give a status")
    if controls & 1 and has(d.b.dag.target, Feature.UNIFIED_VGPR_FILE):
        lacking(d)  # the bit names the register file there
    d.request.flags |= (TFE if controls & 1 else 0) | (LWE if controls & 2 else 0)


# The nodes

cdef Node* emit_access(Image* image, Op op, uint32_t dwords) noexcept nogil:
    d, b = &image.d, image.d.b
    n = pin_request(b.dag, b.block, NULL, op, 4 * dwords, image.arity, image.args, d.request)
    n.access.space, n.access.flags = d.access.space, d.access.flags
    return n


cdef uint32_t data_dwords(Image* image, const Type* type, uint32_t channels) noexcept nogil:
    if type.scalar.bits == 16:
        require_half_texels(&image.d)
        image.d.request.flags |= D16
    return (channels * type.scalar.bits + 31) // 32


cdef void emit_store(Image* image, const Type* type) noexcept nogil:
    d, data = &image.d, &image.args[<int>IMAGE_DATA]
    if d.call.result != d.b.void_type:
        wrong_result(d)
    cdef uint32_t dwords = data_dwords(image, type, max(count_ones(d.request.channels), 1U))
    data[0] = resize(d.b.dag, Op.ANYEXT, 32 * dwords, data[0])
    emit_access(image, Op.IMAGE_STORE, dwords)


cdef void emit_update(Image* image, const Type* type, Node** out) noexcept nogil:
    cdef uint32_t dwords = image.args[<int>IMAGE_DATA].bits // 32
    if image.d.call.result != type:
        wrong_result(&image.d)
    image.d.request.channels = (1U << dwords) - 1
    old = emit_access(image, Op.IMAGE_ATOMIC, dwords)
    scatter(image.d.b, &old, type, out)


cdef void emit_prefetch(Image* image) noexcept nogil:
    """It is a sample of one channel, which its ordering keeps though nothing uses it."""
    d = &image.d
    if d.call.result != d.b.void_type:
        wrong_result(d)
    d.request.channels = max(d.request.channels & -d.request.channels, 1)
    emit_access(image, Op.IMAGE_LOAD, 1).access.ordering = Ordering.MONOTONIC


cdef void emit_load(Image* image, Node** out) noexcept nogil:
    d, dag = &image.d, image.d.b.dag
    if image.returns_nothing:
        emit_prefetch(image)
        return
    type = loaded_type(d)
    cdef bint has_status = d.request.flags & (TFE | LWE) != 0
    cdef bint gathers = image.action == GATHER or image.action == LOAD_SAMPLES
    if gathers and count_ones(d.request.channels) != 1:
        invalid(dag.position, "a gather reads one channel, so its dmask has one bit")
    d.request.channels = max(d.request.channels, 1)
    cdef uint32_t channels = 4 if gathers else count_ones(d.request.channels)
    if not holds_channels(type) or type.parts < channels or has_status and type == d.call.result:
        wrong_result(d)
    if not gathers and image.action != LOAD_OF_SAMPLES:
        d.request.traits |= ANY_CHANNELS
    cdef uint32_t dwords = data_dwords(image, type, channels)
    load = emit_access(image, Op.IMAGE_LOAD, dwords + has_status)
    scatter_channels(image, load, type, channels, out)
    if type != d.call.result:
        out[type.parts] = extract(dag, load, 32 * dwords, 32) if has_status else undef(dag, 32)


cdef void scatter_channels(
    Image* image, Node* load, const Type* type, uint32_t channels, Node** out
) noexcept nogil:
    cdef uint32_t bits = type.scalar.bits, i
    dag = image.d.b.dag
    for i in range(type.parts):
        out[i] = extract(dag, load, i * bits, bits) if i < channels else undef(dag, bits)
