/* The memory of an STM32F405, which is qemu's netduinoplus2. */
MEMORY {
  flash (rx) : ORIGIN = 0x08000000, LENGTH = 1024K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}
ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
  .bss : { bss_start = .; *(.bss* COMMON) bss_end = .; } > ram
  data_in_flash = LOADADDR(.data);
  end = ALIGN(bss_end, 8); /* The C library's heap, which only its files use. */
  stack_top = ORIGIN(ram) + LENGTH(ram);
}
