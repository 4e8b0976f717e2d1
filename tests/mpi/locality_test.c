// Sharing out described machines.
#include "mpi/locality.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <yoke_mpi.h>

// Two packages of four cores. Cards 1 and 2 are beside the second, and 3 and 4 beside the first.
static void describe_machine(void) {
  FILE *file = fopen(scratch_path("host.xml"), "w");
  const char *sets =
      "cpuset=\"%1$#x\" complete_cpuset=\"%1$#x\" nodeset=\"%2$#x\" complete_nodeset=\"%2$#x\"";
  fputs("<topology version=\"2.0\"><object type=\"Machine\" allowed_cpuset=\"0xff\" "
        "allowed_nodeset=\"0x3\" ",
        file);
  fprintf(file, sets, 0xff, 3);
  fputs(">", file);
  for (int package = 0; package < 2; package++) {
    for (int object = -2; object < 4; object++) {
      fprintf(file, "<object type=\"%s\" os_index=\"%d\" ",
              object == -2 ? "Package"
              : object < 0 ? "NUMANode"
                           : "PU",
              object < 0 ? package : 4 * package + object);
      fprintf(file, sets, (object < 0 ? 0xf : 1 << object) << 4 * package, 1 << package);
      fputs(object == -2 ? ">" : "/>", file);
    }
    for (int card = 3 - 2 * package; card < 5 - 2 * package; card++)
      fprintf(file,
              "<object type=\"PCIDev\" pci_busid=\"0000:0%d:00.0\" pci_type=\"0302 [10de:2330] "
              "[10de:16c1] a1\"/>",
              card);
    fputs("</object>", file);
  }
  fputs("</object></topology>", file);
  cr_assert_eq(fclose(file), 0);
  setenv("HWLOC_XMLFILE", scratch_path("host.xml"), 1);
}

TestSuite(locality, .init = describe_machine);

// A rank's cores as bits, and the devices that it sees: a card's digit, `c` for a CPU, or `u` for a
// card with no address. It should take those that are not dots in `takes`.
typedef struct seat {
  unsigned cores;
  const char *sees, *takes;
  uint32_t units;
} seat;

static void look(const seat *own, yk_rank_view *out_view) {
  yoke_device_info infos[8];
  const yoke_device_info *devices[8];
  char addresses[8][16] = {""};
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (size_t i = 0; i < 8; i++)
    if (own->cores >> i & 1)
      CPU_SET(i, &cores);
  for (size_t i = 0; own->sees[i]; i++) {
    if (own->sees[i] <= '9')
      snprintf(addresses[i], sizeof addresses[i], "0000:0%c:00.0", own->sees[i]);
    infos[i] =
        (yoke_device_info){.name = "device",
                           .pci_address = addresses[i],
                           .capabilities = own->sees[i] == 'c' ? YOKE_DEVICE_CPU : YOKE_DEVICE_GPU};
    devices[i] = &infos[i];
  }
  yk_rank_view_describe(&cores, devices, strlen(own->sees), out_view);
}

static void expect_deal(const seat *seats, size_t ranks) {
  yk_rank_view views[8];
  uint64_t taken[8];
  for (size_t rank = 0; rank < ranks; rank++)
    look(&seats[rank], &views[rank]);
  yk_assign_cards(views, ranks, taken);
  for (size_t rank = 0; rank < ranks; rank++) {
    char takes[9] = "";
    for (size_t i = 0; seats[rank].sees[i]; i++)
      takes[i] = (char)(taken[rank] >> i & 1 ? seats[rank].sees[i] : '.');
    cr_assert_str_eq(takes, seats[rank].takes, "rank %zu takes %s", rank, takes);
    cr_assert_eq(yk_assign_cores(views, ranks, rank), seats[rank].units);
  }
}

#define DEAL(...) expect_deal((seat[]){__VA_ARGS__}, sizeof((seat[]){__VA_ARGS__}) / sizeof(seat))

Test(locality, bound_ranks_take_the_cards_near_them) {
  DEAL({0x0f, "c1234", "...34", 4}, {0xf0, "c1234", ".12..", 4});
  DEAL({0x03, "1234", "..3.", 2}, {0x0c, "1234", "...4", 2}, {0x30, "1234", "1...", 2},
       {0xc0, "1234", ".2..", 2});
}

Test(locality, a_far_card_is_better_than_none_and_than_an_idle_one) {
  DEAL({0x0f, "12", ".2", 4}, {0xf0, "12", "1.", 4});
  DEAL({0x01, "1234", "1234", 1});
}

Test(locality, unbound_ranks_divide_cards_and_cores) {
  DEAL({0xff, "1234", "1..4", 2}, {0xff, "1234", ".2..", 2}, {0xff, "1234", "..3.", 2});
  DEAL({0xff, "uu", "u.", 4}, {0xff, "uu", ".u", 4});
  DEAL({0x01, "c", ".", 1}, {0x01, "c", ".", 1});
}

Test(locality, spare_ranks_share_a_near_card) {
  DEAL({0x03, "13", ".3", 2}, {0x0c, "13", ".3", 2}, {0x30, "13", "1.", 2}, {0xc0, "13", "1.", 2});
  DEAL({0xff, "1", "1", 2}, {0xff, "1", "1", 2}, {0xff, "1", "1", 2});
}

Test(locality, cards_are_told_apart_by_address) {
  DEAL({0x0f, "1", "1", 4}, {0xf0, "3", "3", 4});
  DEAL({0xff, "1122", "11..", 4}, {0xff, "21", "2.", 4});
}

Test(grid, tiles_are_dealt_out_cyclically) {
  const int owners[3][4] = {{0, 1, 2, 0}, {3, 4, 5, 3}, {0, 1, 2, 0}};
  for (size_t row = 0; row < 3; row++)
    for (size_t column = 0; column < 4; column++)
      cr_assert_eq(yoke_mpi_block_cyclic(6, 0, row, column), owners[row][column]);
  cr_assert_eq(yoke_mpi_block_cyclic(6, 3, 2, 3), 5);
  cr_assert_eq(yoke_mpi_block_cyclic(7, 0, 9, 9), 2);
  cr_assert_eq(yoke_mpi_block_cyclic(6, 4, 0, 0), -1);
  cr_assert_eq(yoke_mpi_block_cyclic(0, 0, 0, 0), -1);
}
