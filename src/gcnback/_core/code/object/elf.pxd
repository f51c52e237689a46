"""The structures and numbers of 64-bit ELF.

The structures are written as they lie in memory, so the host must be little-endian, like the GPU.
"""
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef enum:
    EI_OSABI = 7, EI_ABIVERSION = 8
    ELFOSABI_AMDGPU_HSA = 64, ELFOSABI_AMDGPU_PAL = 65, ELFOSABI_AMDGPU_MESA3D = 66
    ET_REL = 1, ET_DYN = 3, EM_AMDGPU = 224
    NT_AMD_ISA_NAME = 11, NT_AMD_PAL_METADATA = 12, NT_AMDGPU_METADATA = 32
    SHT_PROGBITS = 1, SHT_SYMTAB = 2, SHT_STRTAB = 3, SHT_RELA = 4, SHT_HASH = 5, SHT_DYNAMIC = 6
    SHT_NOTE = 7, SHT_NOBITS = 8, SHT_REL = 9, SHT_DYNSYM = 11, SHT_INIT_ARRAY = 14
    SHT_FINI_ARRAY = 15, SHT_GROUP = 17
    SHF_WRITE = 1, SHF_ALLOC = 2, SHF_EXECINSTR = 4, SHF_INFO_LINK = 0x40, SHF_GROUP = 0x200
    GRP_COMDAT = 1
    SHN_UNDEF = 0, SHN_AMDGPU_LDS = 0xFF00
    PT_LOAD = 1, PT_DYNAMIC = 2, PT_NOTE = 4
    PF_X = 1, PF_W = 2, PF_R = 4
    DT_NULL = 0, DT_HASH = 4, DT_STRTAB = 5, DT_SYMTAB = 6, DT_RELA = 7, DT_RELASZ = 8
    DT_RELAENT = 9, DT_STRSZ = 10, DT_SYMENT = 11
    STT_NOTYPE = 0, STT_OBJECT = 1, STT_FUNC = 2, STT_SECTION = 3
    STB_LOCAL = 0, STB_GLOBAL = 1, STB_WEAK = 2
    STV_DEFAULT = 0, STV_HIDDEN = 2, STV_PROTECTED = 3
    R_AMDGPU_ABS32_LO = 1, R_AMDGPU_ABS64 = 3, R_AMDGPU_REL64 = 5, R_AMDGPU_ABS32 = 6
    R_AMDGPU_GOTPCREL32_LO = 8, R_AMDGPU_GOTPCREL32_HI = 9, R_AMDGPU_REL32_LO = 10
    R_AMDGPU_REL32_HI = 11, R_AMDGPU_RELATIVE64 = 13

cdef struct FileHeader:
    uint8_t identity[16]
    uint16_t type
    uint16_t machine
    uint32_t version
    uint64_t entry
    uint64_t segments_offset
    uint64_t sections_offset
    uint32_t flags
    uint16_t header_size
    uint16_t segment_size
    uint16_t segment_count
    uint16_t section_size
    uint16_t section_count
    uint16_t names_section

cdef struct ProgramHeader:
    uint32_t type
    uint32_t flags
    uint64_t offset
    uint64_t address
    uint64_t physical_address
    uint64_t file_size
    uint64_t memory_size
    uint64_t alignment

cdef struct SectionHeader:
    uint32_t name
    uint32_t type
    uint64_t flags
    uint64_t address
    uint64_t offset
    uint64_t size
    uint32_t link
    uint32_t info
    uint64_t alignment
    uint64_t entry_size

cdef struct NoteHeader:
    uint32_t owner_size
    uint32_t size
    uint32_t type

cdef struct SymbolEntry:
    uint32_t name
    uint8_t info
    uint8_t other
    uint16_t section
    uint64_t value
    uint64_t size

cdef struct DynamicEntry:
    uint64_t tag
    uint64_t value

cdef struct Rel:
    uint64_t address
    uint32_t type
    uint32_t symbol

cdef struct Rela:
    uint64_t address
    uint32_t type
    uint32_t symbol
    int64_t addend
