/* strptime would not do: it follows the locale, takes 31 February, and knows no fractions of a second. */
#include "data/date.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { DAY = 86400, LONGEST_DATE = 64 };

typedef struct {
  int value, digits; /* a month's name has no digits; what is neither has the value -1 */
} part;

static bool accept(bt_span *text, char c) {
  bool found = text->start < text->end && *text->start == c;
  text->start += found;
  return found;
}

static inline part read_digits(bt_span *text, int most) {
  part number = {0, 0};
  for (; number.digits < most && text->start < text->end && bt_is_digit(*text->start); number.digits++)
    number.value = number.value * 10 + (*text->start++ - '0');
  return number.digits > 0 ? number : (part){-1, 0};
}

/* -1 unless all are digits. */
static inline int fixed_digits(const char *p, int count) {
  int value = 0;
  for (int i = 0; i < count; i++) {
    if (!bt_is_digit(p[i])) return -1;
    value = value * 10 + (p[i] - '0');
  }
  return value;
}

static bt_span read_word(bt_span *text) {
  const char *start = text->start;
  while (text->start < text->end && bt_is_letter(*text->start)) text->start++;
  return (bt_span){start, text->start};
}

/* The place, from 1, of the name that the word is or shortens to three letters; 0 for none. */
static int find_name(bt_span word, const char *const *names, int count) {
  ptrdiff_t length = word.end - word.start;
  for (int i = 0; i < count && length >= 3; i++) {
    ptrdiff_t same = 0;
    while (same < length && (word.start[same] | 0x20) == names[i][same]) same++;
    if (same == length && (length == 3 || !names[i][same] || bt_span_is(word, "sept"))) return i + 1;
  }
  return 0;
}

static part read_part(bt_span *text) {
  static const char *const months[] = {"january", "february", "march",     "april",   "may",      "june",
                                       "july",    "august",   "september", "october", "november", "december"};
  if (bt_is_digit(*text->start)) return read_digits(text, 4);
  int month = find_name(read_word(text), months, 12);
  return (part){month ? month : -1, 0};
}

/* One of - / . and spaces, the last also after a comma or a point; 0 for none. */
static char read_divider(bt_span *text) {
  char divider = 0;
  for (const char *c = "-/.,"; *c && !divider; c++)
    if (accept(text, *c)) divider = *c;
  while (accept(text, ' '))
    if (divider != '.') divider = ' ';
  return divider;
}

static void skip_weekday(bt_span *text) {
  static const char *const days[] = {"monday", "tuesday",  "wednesday", "thursday",
                                     "friday", "saturday", "sunday"};
  bt_span rest = *text;
  if (bt_is_letter(*rest.start) && find_name(read_word(&rest), days, 7) && read_divider(&rest)) *text = rest;
}

/* NaN for a day that does not exist. Two-digit years run from 1969 to 2068, as in POSIX. */
static double midnight(part year, int month, int day) {
  static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  int y = year.digits == 2 ? year.value + (year.value < 69 ? 2000 : 1900) : year.value;
  if ((year.digits != 2 && year.digits != 4) || y < 1 || month < 1 || month > 12) return NAN;
  bool leap = y % 4 == 0 && (y % 100 != 0 || y % 400 == 0);
  if (day < 1 || day > before[month] - before[month - 1] + (leap && month == 2)) return NAN;
  int past = y - 1, to_1970 = 719162;
  int days =
      365 * past + past / 4 - past / 100 + past / 400 + before[month - 1] + (leap && month > 2) + day - 1;
  return (double)(days - to_1970) * DAY;
}

/* Three numbers with the year last. Dots mean that the day is first; 21-03-04 says nothing of its order. */
static bt_cell_kind order_numbers(const part p[3], char divider, bool month_first, double *value) {
  double dmy = midnight(p[2], p[1].value, p[0].value), mdy = midnight(p[2], p[0].value, p[1].value);
  if (p[2].digits == 2 && divider != '/' && p[0].digits + p[1].digits < 4) return BT_CELL_TEXT;
  *value = isnan(dmy) || (month_first && !isnan(mdy)) ? mdy : dmy;
  if (p[2].digits == 2 && divider == '-') {
    *value = month_first ? mdy : dmy;
    return BT_CELL_DMY_OR_MDY;
  }
  if (dmy == mdy) return BT_CELL_DATE;
  if (isnan(dmy)) return BT_CELL_MDY;
  return isnan(mdy) || (divider == '.' && !month_first) ? BT_CELL_DMY : BT_CELL_DMY_OR_MDY;
}

/* 2021-03 and Mar 2021 mean the first of the month. */
static double month_alone(const part p[2], char divider) {
  if (p[0].digits == 0 && p[1].digits == 4) return midnight(p[1], p[0].value, 1);
  if (p[0].digits == 4 && p[1].digits == 2 && divider == '-') return midnight(p[0], p[1].value, 1);
  return NAN;
}

/* The value is NaN if this is no date. */
static bt_cell_kind read_day(bt_span *text, unsigned reading, double *value) {
  const char *c = text->start;
  if (text->end - c >= 10 && c[4] == '-' && c[7] == '-') { /* ISO 8601, the usual form in large files */
    int y = fixed_digits(c, 4), month = fixed_digits(c + 5, 2), day = fixed_digits(c + 8, 2);
    *value = midnight((part){y, 4}, month, day);
    if (!isnan(*value)) {
      text->start += 10;
      return BT_CELL_DATE;
    }
  }
  part p[3];
  char dividers[2];
  *value = NAN;
  skip_weekday(text);
  for (int i = 0; i < 3; i++) {
    p[i] = read_part(text);
    if (p[i].value < 0) return BT_CELL_TEXT;
    if (i == 1 && text->start == text->end) {
      *value = month_alone(p, dividers[0]);
      return BT_CELL_DATE;
    }
    if (i < 2 && !(dividers[i] = read_divider(text))) return BT_CELL_TEXT;
  }
  if (dividers[0] == '.') accept(text, '.');
  bool named = p[0].digits == 0 || p[1].digits == 0;
  if (p[2].digits == 0 || p[0].digits + p[1].digits == 0) return BT_CELL_TEXT;
  if (!named && (dividers[0] != dividers[1] || dividers[0] == ' ' || dividers[0] == ',')) return BT_CELL_TEXT;
  if (p[0].digits == 4 || (reading & BT_READ_YEAR_FIRST && p[0].digits == 2 && p[2].digits <= 2))
    *value = midnight(p[0], p[1].value, p[2].value);
  else if (named)
    *value = midnight(p[2], p[p[0].digits != 0].value, p[p[0].digits == 0].value);
  else
    return order_numbers(p, dividers[0], reading & BT_READ_MONTH_FIRST, value);
  return BT_CELL_DATE;
}

static int read_sixtieths(bt_span *text) {
  part number = read_digits(text, 2);
  return number.digits == 2 && number.value < 60 ? number.value : -1;
}

/* Seconds east of UTC for Z, UTC, GMT, +02, +0200 or +02:00; 0 for nothing; else NaN. */
static double read_zone(bt_span text) {
  bt_span name = read_word(&text);
  if (name.start < name.end && !bt_span_is(name, "z") && !bt_span_is(name, "utc") && !bt_span_is(name, "gmt"))
    return NAN;
  if (text.start == text.end) return 0;
  int sign = accept(&text, '+') ? 1 : -accept(&text, '-'), hours = read_digits(&text, 2).value;
  int minutes = accept(&text, ':') || text.start < text.end ? read_sixtieths(&text) : 0;
  bool valid = sign != 0 && hours >= 0 && hours < 24 && minutes >= 0 && text.start == text.end;
  return valid ? sign * (hours * 3600.0 + minutes * 60) : NAN;
}

static double read_fraction(bt_span *text) {
  if (!accept(text, '.') && !accept(text, ',')) return 0;
  const char *start = text->start;
  while (text->start < text->end && bt_is_digit(*text->start)) text->start++;
  return text->start > start ? bt_decimal_compose_long(start, text->start, start - text->start) : NAN;
}

/* Reads AM or PM, if it is there. -1 for an hour that does not go with it. */
static int read_half_day(bt_span *text, int hours) {
  bt_span rest = *text, word = read_word(&rest);
  bool afternoon = bt_span_is(word, "pm");
  if (!afternoon && !bt_span_is(word, "am")) return hours;
  *text = bt_span_trim(rest);
  return hours >= 1 && hours <= 12 ? hours % 12 + 12 * afternoon : -1;
}

/* `day` plus a time such as 9:30, 09:30:05.25, 9:30 PM or 09:30+02:00; NaN if the text is none. Without
 * a date, a time with seconds may be a duration of more than a day. */
static double add_time(double day, bt_span text, bool is_clock) {
  int hours = read_digits(&text, is_clock ? 4 : 2).value,
      minutes = accept(&text, ':') ? read_sixtieths(&text) : -1;
  if (minutes < 0) return NAN;
  bool has_seconds = accept(&text, ':');
  int seconds = has_seconds ? read_sixtieths(&text) : 0;
  double fraction = has_seconds ? read_fraction(&text) : 0;
  text = bt_span_trim(text);
  hours = read_half_day(&text, hours);
  int whole = hours * 3600 + minutes * 60 + seconds;
  if (hours < 0 || seconds < 0 || (whole > DAY && !(is_clock && has_seconds))) return NAN;
  return day + whole - read_zone(text) + fraction;
}

/* 2021-03-04T09:30:05, perhaps with a Z or a space for the T: the usual form in large files. Else NaN. */
static double read_stamp(const char *c, ptrdiff_t length) {
  if (length != 19 && !(length == 20 && c[19] == 'Z')) return NAN;
  if (c[4] != '-' || c[7] != '-' || (c[10] != 'T' && c[10] != ' ') || c[13] != ':' || c[16] != ':')
    return NAN;
  int hours = fixed_digits(c + 11, 2), minutes = fixed_digits(c + 14, 2), seconds = fixed_digits(c + 17, 2);
  if ((unsigned)hours > 23 || (unsigned)minutes > 59 || (unsigned)seconds > 59) return NAN;
  double day = midnight((part){fixed_digits(c, 4), 4}, fixed_digits(c + 5, 2), fixed_digits(c + 8, 2));
  return day + (hours * 3600 + minutes * 60 + seconds);
}

const char *bt_date_scan(const char *p, double *value) {
  if (p[4] != '-' || p[7] != '-') return NULL;
  const bool has_time = p[10] == 'T' || p[10] == ' ';
  const ptrdiff_t length = has_time ? 19 + (p[19] == 'Z') : 10;
  if (has_time)
    *value = read_stamp(p, length);
  else
    *value = midnight((part){fixed_digits(p, 4), 4}, fixed_digits(p + 5, 2), fixed_digits(p + 8, 2));
  return isnan(*value) ? NULL : p + length;
}

bt_cell_kind bt_date_read(bt_span text, unsigned reading, double *value) {
  ptrdiff_t length = text.end - text.start;
  if (length < 4 || length > LONGEST_DATE) return BT_CELL_TEXT;
  double seconds = read_stamp(text.start, length);
  if (!isnan(seconds)) {
    *value = seconds;
    return BT_CELL_DATE;
  }
  seconds = 0;
  bool is_clock =
      text.start[1] == ':' || text.start[2] == ':' || text.start[3] == ':' || text.start[4] == ':';
  bt_cell_kind kind = is_clock ? BT_CELL_CLOCK : read_day(&text, reading, &seconds);
  if (isnan(seconds)) return BT_CELL_TEXT;
  if (text.start < text.end) {
    if (!is_clock && !accept(&text, 'T') && read_divider(&text) != ' ') return BT_CELL_TEXT;
    seconds = add_time(seconds, text, is_clock);
  }
  if (isnan(seconds)) return BT_CELL_TEXT;
  *value = seconds;
  return kind;
}

static char *write_pair(char *out, char before, int value) {
  if (before) *out++ = before;
  *out++ = (char)('0' + value / 10);
  *out++ = (char)('0' + value % 10);
  return out;
}

/* The fewest places that read back as `seconds`; NULL if there are none. */
static char *write_fraction(double seconds, char *out) {
  double whole = floor(seconds), fraction = seconds - whole;
  if (fraction == 0) return out;
  long double unit = 1;
  for (int places = 1; places < BT_DECIMAL_DIGITS; places++) {
    unit *= 10;
    unsigned long long digits = (unsigned long long)llrintl(fraction * unit);
    if (digits < unit && whole + bt_decimal_compose(digits, -places) == seconds)
      return out + snprintf(out, BT_DECIMAL_DIGITS + 1, ".%0*llu", places, digits);
  }
  return NULL;
}

char *bt_date_write(double seconds, bool is_stamp, char *out) {
  const double year_1 = -62135596800, year_10000 = 253402300800;
  if (!(seconds >= year_1 && seconds < year_10000)) return NULL;
  struct tm t;
  gmtime_r(&(time_t){(time_t)floor(seconds)}, &t);
  int year = t.tm_year + 1900;
  out = write_pair(write_pair(out, 0, year / 100), 0, year % 100);
  out = write_pair(write_pair(out, '-', t.tm_mon + 1), '-', t.tm_mday);
  if (!is_stamp && fmod(seconds, DAY) == 0) return out;
  out = write_pair(out, is_stamp ? 'T' : ' ', t.tm_hour);
  out = write_fraction(seconds, write_pair(write_pair(out, ':', t.tm_min), ':', t.tm_sec));
  if (out && is_stamp) *out++ = 'Z';
  return out;
}
