// The `screw` feeder, for an Arduino Mega 2560: Modbus RTU at 115200 8N1, on USB and on RS485 at once.
// The motor runs only on a lease of a second at most, so it stops by itself when the host goes quiet.
// docs/hardware.md has the wiring and the register map.

#include <Arduino.h>
#include <avr/eeprom.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <util/crc16.h>

const uint8_t MOTOR_PIN = 4;  // PWM at 976 Hz. It floats during a reset, so the driver needs a pull-down
const uint8_t RS485_SEND_PIN = 2, RS485_RX_PIN = 19;
const uint8_t JAM_PIN = 22, HOPPER_PIN = 23, EMERGENCY_PIN = 24;  // active when closed to ground

const uint32_t BAUD = 115200;
const uint16_t MAX_LEASE_MS = 1000;
const uint8_t SETTLE_MS = 20;        // anything shorter on an input is noise from the motor
const uint16_t FRAME_GAP_US = 1500;  // a little under the 1750 that a master leaves between frames
const uint8_t MAX_ADDRESS = 247;

enum Register : uint16_t {
  SPEED, LEASE,
  IDENTITY = 0x10, PROTOCOL, STATUS, RUN_MS_HIGH, RUN_MS_LOW, UPTIME_S, SERIAL_NUMBER, ADDRESS
};
enum Flag : uint8_t { RUNNING = 1, LEASE_RAN_OUT = 2, JAM = 4, HOPPER_LOW = 8, EMERGENCY_STOP = 16 };
enum Function : uint8_t { READ = 3, WRITE_ONE = 6, WRITE_MANY = 16 };
enum Refusal : uint8_t { ACCEPTED, BAD_FUNCTION, BAD_REGISTER, BAD_VALUE };

struct Input {
  uint8_t pin, flag;
  uint32_t openAtMs;
};

struct Port {
  HardwareSerial &serial;
  uint8_t frame[32];  // the longest request that can be valid has 13 bytes
  uint8_t length;
  uint32_t heardAtUs;
};

// The serial number is stored inverted, so that a blank EEPROM reads as 0.
uint16_t *const STORED_SERIAL = (uint16_t *)0;
uint8_t *const STORED_ADDRESS = (uint8_t *)2;

Input inputs[] = {{JAM_PIN, JAM, 0}, {HOPPER_PIN, HOPPER_LOW, 0}, {EMERGENCY_PIN, EMERGENCY_STOP, 0}};
Port usb = {Serial, {}, 0, 0}, rs485 = {Serial1, {}, 0, 0};

uint8_t address, speed;
uint8_t closed;      // the inputs that are active now
uint8_t unreported;  // a jam or an emergency stop that no status read has shown yet
bool jammed, leaseRanOut;
uint16_t serialNumber, leaseMs, uptimeS;
// Times are only ever subtracted from one another, which stays right when millis() wraps after 49 days.
uint32_t nowMs, leasedAtMs, secondAtMs, runMs;

// ---- The motor

void drive(uint8_t newSpeed) {
  speed = newSpeed;
  analogWrite(MOTOR_PIN, speed);
}

// A stall detector lets go as soon as the motor stops, so faults outlast their input: an emergency stop
// until the host has seen it, and a jam until the host has seen it and then sent a stop.
uint8_t faults() { return ((closed | unreported) & EMERGENCY_STOP) | (jammed ? JAM : 0); }

void supervise() {
  uint32_t elapsedMs = millis() - nowMs;
  nowMs += elapsedMs;
  if (speed) runMs += elapsedMs;
  if (nowMs - secondAtMs >= 1000) {
    uint32_t seconds = (nowMs - secondAtMs) / 1000;
    uptimeS += seconds;
    secondAtMs += seconds * 1000;
  }

  for (Input &input : inputs) {
    if (digitalRead(input.pin) == HIGH) {
      input.openAtMs = nowMs;
      closed &= ~input.flag;
    } else if (nowMs - input.openAtMs >= SETTLE_MS && !(closed & input.flag)) {
      closed |= input.flag;
      unreported |= input.flag;
      jammed |= input.flag == JAM;
    }
  }

  if (speed && faults()) drive(0);
  if (speed && nowMs - leasedAtMs >= leaseMs) {
    drive(0);
    leaseRanOut = true;
  }
}

// ---- The registers

uint16_t wordAt(const uint8_t *bytes) { return (uint16_t)bytes[0] << 8 | bytes[1]; }

bool within(uint16_t start, uint16_t count, uint16_t first, uint16_t last) {
  return start >= first && (uint32_t)start + count - 1 <= last;
}

uint16_t readRegister(uint16_t at) {
  switch (at) {
    case SPEED: return speed;
    case LEASE: return leaseMs;
    case IDENTITY: return 0xFEED;
    case PROTOCOL: return 1;
    case STATUS: {
      uint8_t flags = faults() | closed | (speed ? RUNNING : 0) | (leaseRanOut ? LEASE_RAN_OUT : 0);
      unreported = 0;
      return flags;
    }
    case RUN_MS_HIGH: return runMs >> 16;
    case RUN_MS_LOW: return runMs;
    case UPTIME_S: return uptimeS;
    case SERIAL_NUMBER: return serialNumber;
    default: return address;
  }
}

void stopCommanded() {
  drive(0);
  if (!((closed | unreported) & JAM)) jammed = false;
}

// Either every value is taken or none is.
Refusal writeRegisters(uint16_t start, uint16_t count, const uint8_t *data) {
  if (!within(start, count, SPEED, LEASE) && !within(start, count, SERIAL_NUMBER, ADDRESS)) return BAD_REGISTER;
  for (uint8_t i = 0; i < count; i++) {
    uint16_t at = start + i, value = wordAt(data + 2 * i);
    if ((at == SPEED && value > 255) || (at == LEASE && value > MAX_LEASE_MS) ||
        (at == ADDRESS && (value < 1 || value > MAX_ADDRESS)))
      return BAD_VALUE;
  }

  uint16_t first = wordAt(data), last = wordAt(data + 2 * (count - 1));
  if (start == SPEED && count == 2) {  // the only write that starts or lengthens a run
    leaseMs = last;
    if (!first || !last) {
      stopCommanded();
    } else if (!faults()) {
      leasedAtMs = nowMs;
      leaseRanOut = false;
      drive(first);
    }
  }
  if (start == SPEED && count == 1 && !first) stopCommanded();
  if (start == SERIAL_NUMBER) eeprom_update_word(STORED_SERIAL, ~(serialNumber = first));
  if (start + count - 1 == ADDRESS) eeprom_update_byte(STORED_ADDRESS, address = last);
  return ACCEPTED;
}

// ---- Modbus RTU

uint16_t crcOf(const uint8_t *bytes, uint8_t length) {
  uint16_t crc = 0xFFFF;
  while (length--) crc = _crc16_update(crc, *bytes++);
  return crc;
}

// Turns the request in `frame` into its reply. `length` leaves out the CRC.
Refusal serve(uint8_t *frame, uint8_t &length) {
  uint16_t start = wordAt(frame + 2), count = wordAt(frame + 4);
  switch (frame[1]) {
    case READ:
      if (length != 6 || count < 1 || count > 125) return BAD_VALUE;
      if (!within(start, count, SPEED, LEASE) && !within(start, count, IDENTITY, ADDRESS)) return BAD_REGISTER;
      frame[2] = 2 * count;
      for (length = 3; count--; start++) {
        uint16_t value = readRegister(start);
        frame[length++] = value >> 8;
        frame[length++] = value;
      }
      return ACCEPTED;
    case WRITE_ONE:
      return length == 6 ? writeRegisters(start, 1, frame + 4) : BAD_VALUE;
    case WRITE_MANY:
      if (count < 1 || count > 123 || frame[6] != 2 * count || length != 7 + 2 * count) return BAD_VALUE;
      length = 6;
      return writeRegisters(start, count, frame + 7);
    default:
      return BAD_FUNCTION;
  }
}

void answer(Port &port) {
  uint8_t *frame = port.frame, length = port.length;
  if (length < 4 || length > sizeof port.frame || frame[0] != address || crcOf(frame, length)) return;
  length -= 2;
  if (Refusal refusal = serve(frame, length)) {
    frame[1] |= 0x80;
    frame[2] = refusal;
    length = 3;
  }
  uint16_t crc = crcOf(frame, length);
  frame[length++] = crc;
  frame[length++] = crc >> 8;

  digitalWrite(RS485_SEND_PIN, &port == &rs485);
  port.serial.write(frame, length);
  port.serial.flush();
  digitalWrite(RS485_SEND_PIN, LOW);
  while (port.serial.read() >= 0) {}  // a transceiver that hears itself must not hand the reply back
}

// Takes one byte at a time, so that no flood on the line can keep supervise() waiting.
void listen(Port &port) {
  if (port.length && micros() - port.heardAtUs >= FRAME_GAP_US) {
    answer(port);
    port.length = 0;
  }
  int heard = port.serial.read();
  if (heard < 0) return;
  if (port.length < sizeof port.frame) port.frame[port.length] = heard;
  if (port.length <= sizeof port.frame) port.length++;
  port.heardAtUs = micros();
}

void setup() {
  drive(0);
  MCUSR = 0;
  wdt_enable(WDTO_250MS);
  wdt_reset();  // a watchdog reset leaves a 16 ms count under way
  pinMode(RS485_SEND_PIN, OUTPUT);
  pinMode(RS485_RX_PIN, INPUT_PULLUP);  // the transceiver lets go of it while sending
  for (Input &input : inputs) pinMode(input.pin, INPUT_PULLUP);

  serialNumber = ~eeprom_read_word(STORED_SERIAL);
  address = eeprom_read_byte(STORED_ADDRESS);
  if (address < 1 || address > MAX_ADDRESS) address = 1;

  // Let the inputs settle before listening, so that a lease cannot slip in under a pressed stop button.
  delay(SETTLE_MS + 1);
  usb.serial.begin(BAUD);
  rs485.serial.begin(BAUD);
  set_sleep_mode(SLEEP_MODE_IDLE);
  sleep_enable();
}

void loop() {
  supervise();
  wdt_reset();
  listen(usb);
  supervise();
  listen(rs485);

  // Doze until the next byte or millisecond. No interrupt can fall between sei() and the sleep after it.
  cli();
  bool idle = !usb.serial.available() && !rs485.serial.available();
  if (idle) {
    sei();
    sleep_cpu();
  }
  sei();
}
