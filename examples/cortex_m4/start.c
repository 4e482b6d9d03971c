/* What a Cortex-M4F does between its reset and main. Input and output go to the debugger or the
 * emulator, by semihosting. docs/export.md has the commands. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* These are in stm32f405.ld. */
extern char stack_top[], data_in_flash[], data_start[], data_end[], bss_start[], bss_end[];

void initialise_monitor_handles(void);
int main(void);

void reset(void) {
  *(volatile uint32_t*)0xE000ED88 |= 0xFU << 20; /* CPACR: turns the floating-point unit on. */
  __asm__ volatile("dsb\n isb");
  memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  initialise_monitor_handles();
  _Exit(main());
}

static void fault(void) { _Exit(99); }

__attribute__((section(".vectors"), used)) static const struct {
  char* stack;
  void (*handlers[3])(void); /* Reset, the non-maskable interrupt, and a hard fault. */
} vectors = {stack_top, {reset, fault, fault}};
