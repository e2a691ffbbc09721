#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

namespace precog::client {

// The latest of a series of immutable values. Reading takes no lock and allocates nothing, and an
// older value is destroyed when its last reader lets go. std::atomic<std::shared_ptr> would do, but
// libstdc++'s is a spin lock.
template <typename Value>
class SnapshotCell {
  // Reused but never freed, so that a reader may count itself into one that is already out of date.
  struct Cell {
    std::atomic<int> readers{0};
    std::unique_ptr<const Value> value;
  };

 public:
  // Keeps one value alive. It must not outlive the Latest.
  class View {
   public:
    View(View&& other) noexcept
        : owner_{other.owner_}, cell_{std::exchange(other.cell_, nullptr)} {}
    ~View() {
      if (cell_ != nullptr && --cell_->readers == 0 && owner_.current_ != cell_) {
        owner_.empty_if_unused(*cell_);
      }
    }

    const Value& operator*() const { return *cell_->value; }
    const Value* operator->() const { return cell_->value.get(); }

   private:
    friend class SnapshotCell;
    View(SnapshotCell& owner, Cell* cell) : owner_{owner}, cell_{cell} { ++cell->readers; }

    SnapshotCell& owner_;
    Cell* cell_;
  };

  // Only after the first publish().
  View view() {
    for (;;) {
      View view{*this, current_};
      if (view.cell_ == current_) return view;
    }
  }

  void publish(std::unique_ptr<const Value> value) {
    std::unique_lock lock{mutex_};
    auto cell = cells_.begin();
    while (cell != cells_.end() && cell->value) ++cell;
    Cell& fresh = cell == cells_.end() ? cells_.emplace_back() : *cell;
    fresh.value = std::move(value);
    Cell* const old = current_.exchange(&fresh);
    lock.unlock();
    if (old != nullptr) empty_if_unused(*old);
  }

 private:
  void empty_if_unused(Cell& cell) {
    std::unique_ptr<const Value> unused;  // Destroyed after the lock is released.
    const std::lock_guard lock{mutex_};
    if (current_ != &cell && cell.readers == 0) unused = std::move(cell.value);
  }

  std::atomic<Cell*> current_{nullptr};
  std::mutex mutex_;  // Guards `cells_`, and changes to their values.
  std::deque<Cell> cells_;
};

}  // namespace precog::client
