// A list whose links live inside its items, so that joining and leaving allocate nothing.
// An item that is destroyed leaves its list, and a list that is destroyed lets its items go.
#pragma once

namespace hfisim {

template <class T>
class LinkedList;

/// An item's place in at most one list at a time.
template <class T>
class Link {
 public:
  explicit Link(T* item = nullptr) : item_(item) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { unlink(); }

  void set_item(T* item) { item_ = item; }
  [[nodiscard]] bool linked() const { return next_ != this; }
  void unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  friend LinkedList<T>;

  void move_before(Link& other) {
    unlink();
    previous_ = other.previous_;
    next_ = &other;
    previous_->next_ = other.previous_ = this;
  }

  T* item_;
  Link* previous_ = this;
  Link* next_ = this;
};

template <class T>
class LinkedList {
 public:
  /// Reads one step ahead, so the item in hand may leave the list.
  class Iterator {
   public:
    explicit Iterator(const Link<T>* link) : link_(link), next_(link->next_) {}
    T& operator*() const { return *link_->item_; }
    Iterator& operator++() { return *this = Iterator(next_); }
    bool operator==(const Iterator& other) const { return link_ == other.link_; }

   private:
    const Link<T>* link_;
    const Link<T>* next_;
  };

  LinkedList() = default;
  ~LinkedList() {
    while (!empty()) ends_.next_->unlink();
  }

  [[nodiscard]] bool empty() const { return !ends_.linked(); }
  /// Null if the list is empty.
  [[nodiscard]] T* front() const { return ends_.next_->item_; }
  [[nodiscard]] T* back() const { return ends_.previous_->item_; }
  [[nodiscard]] Iterator begin() const { return Iterator(ends_.next_); }
  [[nodiscard]] Iterator end() const { return Iterator(&ends_); }

  /// Both take the item from wherever it was.
  void push_back(Link<T>& link) { link.move_before(ends_); }
  void push_front(Link<T>& link) {
    link.unlink();
    link.move_before(*ends_.next_);
  }

 private:
  Link<T> ends_;
};

}  // namespace hfisim
