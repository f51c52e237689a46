"""Whatever a caller inherits from its callees is the same throughout a cycle of calls. With each
cycle taken as one node, a single sweep computes it for all functions, however many kernels there
are.

This is Tarjan's algorithm ("Depth-first search and linear graph algorithms", 1972), with an
explicit stack. It completes a component only after all that it reaches, which is bottom-up order.
"""
cdef struct Vertex:
    uint32_t number  # This is its place in preorder, from 1.
    uint32_t lowlink
    uint32_t next_callee
    Component* component

cdef struct Condenser:
    Module* module
    Vertex* vertices  # They are indexed as functions are, and the indirect callee is last.
    uint32_t visited
    Vec[Kernel*] path
    Vec[Kernel*] unassigned  # These have been visited, but have no component yet.
    Vec[Component*] components
    Vec[Component*] latest_caller  # There is one for each component.


cdef Kernel* new_indirect_callee(Module* module) noexcept nogil:
    cdef Kernel* callee = module.arena.make[Kernel]()
    callee.index, callee.is_function = module.functions.size, True
    return callee


cdef Vec[Component*] condense_calls(Module* module, Vec[Kernel*] roots) noexcept nogil:
    cdef Condenser* c = module.arena.make[Condenser]()
    c.module, c.vertices = module, module.arena.make[Vertex](module.functions.size + 1)
    for root in roots:
        if c.vertices[root.index].number == 0:
            enter(c, root)
        while c.path.size:
            advance(c, c.path.back())
    return c.components


cdef void enter(Condenser* c, Kernel* function) noexcept nogil:
    c.visited += 1
    c.vertices[function.index] = Vertex(c.visited, c.visited, 0, NULL)
    c.path.push(c.module.arena, function)
    c.unassigned.push(c.module.arena, function)


cdef void advance(Condenser* c, Kernel* caller) noexcept nogil:
    """An edge to a new callee is taken twice: to enter the callee, and then to learn its link."""
    vertex = &c.vertices[caller.index]
    if vertex.next_callee == caller.calls.callees.size:
        c.path.pop()
        if vertex.lowlink == vertex.number:
            complete_component(c, caller)
        return
    callee = caller.calls.callees[vertex.next_callee]
    called = &c.vertices[callee.index]
    if called.number == 0:
        enter(c, callee)
        return
    if called.component == NULL:
        vertex.lowlink = min(vertex.lowlink, called.lowlink)
    vertex.next_callee += 1


cdef void complete_component(Condenser* c, const Kernel* root) noexcept nogil:
    cdef Component* component = c.module.arena.make[Component]()
    cdef Kernel* member = NULL
    component.index = c.components.size
    c.components.push(c.module.arena, component)
    c.latest_caller.resize(c.module.arena, c.components.size)
    while member != root:
        member = c.unassigned.pop()
        c.vertices[member.index].component = component
        if member.index < c.module.functions.size:
            component.members.push(c.module.arena, member)
        for callee in member.calls.callees:
            add_callee(c, component, c.vertices[callee.index].component)


cdef void add_callee(Condenser* c, Component* caller, Component* callee) noexcept nogil:
    """A callee that has no component yet is about to join this one."""
    if callee == NULL or callee == caller:
        caller.is_recursive = True
    elif c.latest_caller[callee.index] != caller:
        c.latest_caller[callee.index] = caller
        caller.callees.push(c.module.arena, callee)
