"""The inliner and the loop passes copy code in the same two steps. `scan` lists a region's nodes
once, operands first. `copy_region` then replays that list as often as needed, mapping each node to
its image. Copies go through `make`, so they fold and are shared as they are made.
"""
from gcnback._core.dag.analysis.alias cimport is_local_instance
from gcnback._core.dag.analysis.sequence cimport splice_in
from gcnback._core.dag.builder cimport append_arg, make, new_phi, pin
from gcnback._core.dag.cfg cimport new_block
from gcnback._core.dag.immediates cimport access_fields, alias_tag, scope_instance
from gcnback._core.dag.node cimport Op, arg, derive_from, derive_from_block, is_pinned
from gcnback._core.module.sites cimport inlined_site, is_site

cdef enum:
    FUEL_PER_NODE = 16
    BASIC_FUEL = 1 << 16
    NUMBERS_PER_STEP = 4  # A copy gets no more, even if most of its source was dead.


cdef Region* new_region(Dag* dag) noexcept nogil:
    cdef Region* region = dag.arena.make[Region]()
    region.dag = region.sequencer.dag = dag
    region.fuel = BASIC_FUEL + <int64_t>FUEL_PER_NODE * dag.nodes.size
    return region


cdef inline void note(Region* region, Node* n, bint inside) noexcept nogil:
    region.notes[n.id] = Note(region.scan, inside, n)
    region.fuel -= 1


cdef inline bint needs_visit(Region* region, const Node* n) noexcept nogil:
    return region.notes[n.id].scan != region.scan and not is_pinned(n)


cdef void scan_value(Region* region, Node* root) noexcept nogil:
    cdef uint32_t i
    cdef bint inside
    if needs_visit(region, root):
        region.stack.push(region.dag.arena, Visit(root, 0))
    while region.stack.size:
        top = &region.stack.back()
        if top.next_operand < top.node.arity:
            operand = arg(top.node, top.next_operand)
            top.next_operand += 1
            if needs_visit(region, operand):
                region.stack.push(region.dag.arena, Visit(operand, 0))
            continue
        n = region.stack.pop().node
        inside = region.is_foreign
        for i in range(n.arity):
            inside |= is_inside(region, arg(n, i))
        note(region, n, inside)
        if inside:
            region.steps.push(region.dag.arena, n)


cdef inline bint holds(Region* region, const Block* block) noexcept nogil:
    return <uint32_t>(block.index - region.blocks[0].index) < region.block_count


cdef void scan(Region* region, Dag* source, uint32_t first, uint32_t count) noexcept nogil:
    cdef uint32_t i, k
    region.blocks, region.block_count = &source.blocks[first], count
    region.source, region.is_foreign = source, source != region.dag
    region.scan += 1
    region.steps.size = 0
    if region.notes.size < source.node_count:
        region.notes.resize(region.dag.arena, source.node_count)
    for k in range(count):
        for n in region.blocks[k].phis:
            note(region, n, True)
        for n in region.blocks[k].body:
            for i in range(n.arity):
                scan_value(region, arg(n, i))
            note(region, n, True)
            region.steps.push(region.dag.arena, n)
    for k in range(count):
        for n in region.blocks[k].phis:
            for i in range(n.arity):
                if k or holds(region, n.block.preds[i]):
                    scan_value(region, arg(n, i))


cdef void number_copy(Region* region, uint32_t anchor) noexcept nogil:
    cdef uint32_t first = region.steps[0].sequence, last = first
    for n in region.steps:
        first, last = min(first, n.sequence), max(last, n.sequence)
    region.first_sequence = first
    region.last_sequence = min(last, first + NUMBERS_PER_STEP * region.steps.size)
    region.copy_sequence = splice_in(&region.sequencer, anchor, region.last_sequence + 1 - first)


cdef inline void move_to_copy(Region* region) noexcept nogil:
    """Turns dag.sequence and dag.position from the original's into the copy's."""
    cdef uint32_t number = max(region.dag.sequence, region.first_sequence)
    if region.copy_sequence:
        number = min(number, region.last_sequence) - region.first_sequence
        region.dag.sequence = region.copy_sequence + number
    if region.is_foreign and is_site(region.call_position):
        note_inlining(region)


cdef void note_inlining(Region* region) noexcept nogil:
    dag = region.dag
    if not region.latest_copy or dag.position != region.latest_original:
        region.latest_original = dag.position
        region.latest_copy = inlined_site(dag.module, dag.position, region.call_position)
    dag.position = region.latest_copy


cdef inline Node** operand_images(Region* region, const Node* n) noexcept nogil:
    cdef uint32_t i
    region.operands.reserve(region.dag.arena, n.arity)
    for i in range(n.arity):
        region.operands[i] = image(region, arg(n, i))
    return region.operands.items


cdef void remake_step(Region* region, Node* n) noexcept nogil:
    if n.op == Op.FORMAL:
        set_image(region, n, region.parameters[n.imm])
        return
    derive_from(region.dag, n)
    move_to_copy(region)
    operands = operand_images(region, n)
    imm = n.imm + region.first_frame if n.op == Op.FRAME else n.imm
    set_image(region, n, make(region.dag, n.op, n.bits, n.arity, operands, imm, n.flags))


cdef bint stays_open(Region* region, Block* block) noexcept nogil:
    for succ in block.succs:
        if succ == region.blocks[0]:
            return True
    return block.body.last.op == Op.RETURN


cdef void rename_scopes(Region* region, Node* access) noexcept nogil:
    """What a scope promises of one call or one iteration, it does not promise of two."""
    cdef uint32_t old = scope_instance(access)
    cdef bint is_local = is_local_instance(region.source, old)
    if not is_local and not region.is_foreign:
        return
    if region.new_instance == 0 or region.old_instance != old:
        region.dag.program.scope_instances += 2
        region.old_instance = old
        region.new_instance = region.dag.program.scope_instances + (is_local or region.is_repeated)
    access.imm = access_fields(alias_tag(access), region.new_instance)


cdef void copy_pinned(Region* region, Node* n) noexcept nogil:
    if n.next == NULL and stays_open(region, n.block):
        return
    derive_from(region.dag, n)
    move_to_copy(region)
    operands = operand_images(region, n)
    copy = pin(region.dag, copy_of(region, n.block), NULL, n.op, n.bits, n.arity, operands)
    copy.imm, copy.flags, copy.access = n.imm, n.flags, n.access
    if n.imm and n.op in (Op.LOAD, Op.STORE):
        rename_scopes(region, copy)
    inherit_bits(copy, n)
    set_image(region, n, copy)


cdef void copy_edges(Region* region, Block* block) noexcept nogil:
    copy = copy_of(region, block)
    if block != region.blocks[0]:
        for pred in block.preds:
            copy.preds.push(region.dag.arena, copy_of(region, pred))
    if not stays_open(region, block):
        for succ in block.succs:
            copy.succs.push(region.dag.arena, copy_of(region, succ))


cdef void copy_region(Region* region, Block* start) noexcept nogil:
    cdef uint32_t i, k
    dag = region.dag
    dag.analyzed = False
    region.copies.size = region.new_instance = region.latest_copy = 0
    region.copies.push(dag.arena, start)
    for k in range(1, region.block_count):
        derive_from_block(dag, region.blocks[k])
        move_to_copy(region)
        region.copies.push(dag.arena, new_block(dag))
        region.copies[k].unroll_count = region.blocks[k].unroll_count
        for phi in region.blocks[k].phis:
            set_image(region, phi, new_phi(dag, region.copies[k], phi.bits))
            inherit_bits(image(region, phi), phi)
    for n in region.steps:
        if is_pinned(n):
            copy_pinned(region, n)
        else:
            remake_step(region, n)
    for k in range(region.block_count):
        copy_edges(region, region.blocks[k])
    for k in range(1, region.block_count):
        for phi in region.blocks[k].phis:
            for i in range(phi.arity):
                append_arg(dag, image(region, phi), image(region, arg(phi, i)))
