// Crashes when it is asked for an account that does not exist.
#include <cairn/cairn.hpp>

#include <cstdio>
#include <map>
#include <string>

struct Account {
  long number;
  long balance;

  void deposit(long amount) { balance += amount; }
};

Account savings{1, 0};
std::map<std::string, Account*> accounts = {{"savings", &savings}};

void pay(const std::string& name, long amount) {
  Account* account = accounts[name];
  account->deposit(amount);
}

int main(int count, char** words) {
  cairn::install_crash_handler();
  for (int index = 1; index < count; ++index) pay(words[index], 100);
  std::printf("%ld\n", savings.balance);
}
