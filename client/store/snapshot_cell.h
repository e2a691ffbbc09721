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
  // Slots are reused and never freed, so a reader may safely raise the count of an outdated one.
  struct Slot {
    std::atomic<int> readers{0};
    std::unique_ptr<const Value> value;
  };

 public:
  // Keeps one value alive. It must not outlive the SnapshotCell.
  class View {
   public:
    View(View&& other) noexcept
        : owner_{other.owner_}, slot_{std::exchange(other.slot_, nullptr)} {}
    ~View() {
      if (slot_ != nullptr && --slot_->readers == 0 && owner_.current_ != slot_) {
        owner_.empty_if_unused(*slot_);
      }
    }

    const Value& operator*() const { return *slot_->value; }
    const Value* operator->() const { return slot_->value.get(); }

   private:
    friend class SnapshotCell;
    View(SnapshotCell& owner, Slot* slot) : owner_{owner}, slot_{slot} { ++slot->readers; }

    SnapshotCell& owner_;
    Slot* slot_;
  };

  // Only after the first publish().
  View view() {
    for (;;) {
      View view{*this, current_};
      if (view.slot_ == current_) return view;
    }
  }

  void publish(std::unique_ptr<const Value> value) {
    std::unique_lock lock{mutex_};
    auto slot = slots_.begin();
    while (slot != slots_.end() && slot->value) ++slot;
    Slot& fresh = slot == slots_.end() ? slots_.emplace_back() : *slot;
    fresh.value = std::move(value);
    Slot* const old = current_.exchange(&fresh);
    lock.unlock();
    if (old != nullptr) empty_if_unused(*old);
  }

 private:
  void empty_if_unused(Slot& slot) {
    std::unique_ptr<const Value> unused;  // Destroyed after the lock is released.
    const std::lock_guard lock{mutex_};
    if (current_ != &slot && slot.readers == 0) unused = std::move(slot.value);
  }

  std::atomic<Slot*> current_{nullptr};
  std::mutex mutex_;  // Guards `slots_`, and changes to their values.
  std::deque<Slot> slots_;
};

}  // namespace precog::client
