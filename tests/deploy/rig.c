// An ATmega2560 in simavr, wired as docs/hardware.md says. rig.py drives it through ctypes.

#include <simavr/avr_extint.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <stdlib.h>
#include <string.h>

enum { PINA = 0x20, PORTA = 0x22, PORTE = 0x2E, DDRG = 0x33, PORTG = 0x34, TCCR0A = 0x44, OCR0B = 0x48 };
enum { MOTOR = 1 << 5, RS485_SEND = 1 << 4, COM0B1 = 1 << 5 };  // D4 is PG5 and OC0B; D2 is PE4
enum { HERTZ = 16000000, CYCLES_A_BYTE = HERTZ / 11520, QUEUE = 1 << 16 };

typedef struct {
  uint8_t bytes[QUEUE];
  uint16_t head, tail;
} Queue;

typedef struct Rig Rig;

typedef struct {
  Rig *rig;
  avr_irq_t *input;
  Queue to_chip, from_chip;
  uint64_t free_at;
} Uart;

struct Rig {
  // rig.py mirrors these four.
  uint64_t cycle, motor_256ths, motor_last_cycle;
  uint8_t closed;  // the switches on port A that are closed to ground
  avr_t *avr;
  Uart uarts[2];
};

static void on_sent(avr_irq_t *irq, uint32_t byte, void *param) {
  Uart *uart = param;
  int on_rs485 = uart == &uart->rig->uarts[1];
  if (!on_rs485 || uart->rig->avr->data[PORTE] & RS485_SEND) uart->from_chip.bytes[uart->from_chip.tail++] = byte;
}

static void skip_sleep(avr_t *avr, avr_cycle_count_t cycles) {}

static avr_cycle_count_t wake(avr_t *avr, avr_cycle_count_t when, void *param) { return 0; }

// The share of the time, in 256ths, that the motor pin is high or pulled up. simavr 1.6 draws no fast-PWM
// waveform, so while the timer owns the pin the share comes from its compare register.
static int motor_duty(avr_t *avr) {
  if (avr->data[TCCR0A] & COM0B1 && avr->data[DDRG] & MOTOR) return avr->data[OCR0B] + 1;
  return avr->data[PORTG] & MOTOR ? 256 : 0;
}

Rig *rig_open(const uint8_t *image, uint32_t size, uint32_t boot_address) {
  Rig *rig = calloc(1, sizeof *rig);
  avr_t *avr = rig->avr = avr_make_mcu_by_name("atmega2560");
  avr_init(avr);
  avr->frequency = HERTZ;
  avr->sleep = skip_sleep;
  memcpy(avr->flash, image, size);
  avr->codeend = avr->flashend;
  avr->pc = avr->reset_pc = boot_address;
  for (int i = 0; i < 2; i++) {
    uint32_t flags = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0' + i), &flags);
    rig->uarts[i].rig = rig;
    rig->uarts[i].input = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0' + i), UART_IRQ_INPUT);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0' + i), UART_IRQ_OUTPUT), on_sent, &rig->uarts[i]);
  }
  return rig;
}

// Returns 0 if the chip crashed.
int rig_run(Rig *rig, uint64_t cycles) {
  avr_t *avr = rig->avr;
  uint64_t end = rig->cycle + cycles;
  // Else simavr polls each low interrupt pin at every cycle, though none is enabled.
  for (int i = 0; i < EXTINT_COUNT; i++) avr_extint_set_strict_lvl_trig(avr, i, 0);
  avr_cycle_timer_register(avr, cycles, wake, rig);
  while (rig->cycle < end) {
    for (Uart *uart = rig->uarts; uart < rig->uarts + 2; uart++) {
      if (uart->to_chip.head == uart->to_chip.tail || rig->cycle < uart->free_at) continue;
      // The transceiver's receiver is off while its driver is on.
      uint8_t byte = uart->to_chip.bytes[uart->to_chip.head++];
      if (uart == rig->uarts || !(avr->data[PORTE] & RS485_SEND)) avr_raise_irq(uart->input, byte);
      uart->free_at = rig->cycle + CYCLES_A_BYTE;
      avr_cycle_timer_register(avr, CYCLES_A_BYTE, wake, uart);
    }
    avr->data[PINA] = avr->data[PORTA] & ~rig->closed;  // high only by its pull-up
    uint64_t before = avr->cycle;
    int state = avr_run(avr);
    if (state == cpu_Done || state == cpu_Crashed) return 0;
    uint64_t taken = avr->cycle > before ? avr->cycle - before : 1;
    rig->cycle += taken;
    if (motor_duty(avr)) {
      rig->motor_256ths += taken * motor_duty(avr);
      rig->motor_last_cycle = rig->cycle;
    }
  }
  return 1;
}

void rig_send(Rig *rig, int uart, const uint8_t *bytes, int size) {
  Queue *queue = &rig->uarts[uart].to_chip;
  while (size--) queue->bytes[queue->tail++] = *bytes++;
}

// The next byte that the chip sent, or -1.
int rig_take(Rig *rig, int uart) {
  Queue *queue = &rig->uarts[uart].from_chip;
  return queue->head == queue->tail ? -1 : queue->bytes[queue->head++];
}

void rig_poke(Rig *rig, uint16_t address, const uint8_t *bytes, int size) {
  memcpy(rig->avr->data + address, bytes, size);
}

void rig_reset(Rig *rig) { avr_reset(rig->avr); }

// Sends the program into an endless loop in unused flash, with its interrupts and timers left running.
void rig_hang(Rig *rig) {
  const uint32_t nowhere = 0x10000;
  memcpy(rig->avr->flash + nowhere, "\xff\xcf", 2);  // rjmp .-2
  rig->avr->pc = nowhere;
  rig->avr->state = cpu_Running;
}

void rig_close(Rig *rig) {
  avr_terminate(rig->avr);
  free(rig);
}
